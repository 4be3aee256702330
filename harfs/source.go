package harfs

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/index"
)

const archiveSuffix = ".har"

// A scheme has at least two letters, so that C:/data is a path.
var urlPattern = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*)|(?:(/)))(.*)$`)

// Locate turns a path or a URL into a place in a store.
func (o Options) Locate(source string) (store.Location, error) {
	local := store.Local{Shared: o.Shared}
	if source == "" {
		return store.Location{}, errors.New("an empty name; give a path or a URL")
	}
	match := urlPattern.FindStringSubmatch(source)
	if match == nil {
		return local.Locate(source)
	}
	scheme, host, name := strings.ToLower(match[1]), match[2], path.Join("/", match[4])
	if scheme == "har" {
		scheme, host, _ = strings.Cut(host, "-")
		scheme = strings.ToLower(scheme)
	}
	place, err := o.connect(scheme, host, name)
	if err != nil {
		return place, err
	}
	place.Path = decodedIfAbsent(place.Store, place.Path)
	if store.IsLocal(place.Store) {
		return local.Locate(place.Path)
	}
	return place, nil
}

// LocateDirectory is Locate for what must be a directory.
func (o Options) LocateDirectory(source string) (place store.Location, info store.Info, err error) {
	if place, err = o.Locate(source); err != nil {
		return place, info, err
	}
	if info, err = place.Store.Stat(place.Path); err == nil && !info.Mode.IsDir() {
		err = syscall.ENOTDIR
	}
	return place, info, adviseOnAccess(place, err)
}

// LocateAsHadoop is Locate, except that a bare path is on the default file system.
func (o Options) LocateAsHadoop(source string) (store.Location, error) {
	if o.Remote == nil || source == "" || urlPattern.MatchString(source) {
		return o.Locate(source)
	}
	return o.Remote.Connect("", "", source)
}

func (o Options) connect(scheme, host, name string) (store.Location, error) {
	switch {
	case strings.Contains(host, "@"):
		return store.Location{}, fmt.Errorf("a %s URL cannot hold a user or a password; set HADOOP_USER_NAME or run kinit", scheme)
	case scheme != "file" && o.Remote != nil:
		return o.Remote.Connect(scheme, host, name)
	case scheme != "file" && scheme != "":
		return store.Location{}, fmt.Errorf("%s:// is not the local disk; set Options.Remote to read it", scheme)
	case host != "" && host != ":" && !strings.EqualFold(host, "localhost"):
		return store.Location{}, fmt.Errorf("a file URL cannot name the host %q; write file:///PATH", host)
	}
	return store.Location{Store: store.Local{}, Path: name}, nil
}

// Hadoop takes a URL's path as it stands, while file managers escape theirs.
// The escaped reading counts only when the first name with a % does not exist.
func decodedIfAbsent(s store.Store, name string) string {
	before, after, hasEscape := strings.Cut(name, "%")
	decoded, err := url.PathUnescape(name)
	if !hasEscape || err != nil || strings.Contains(before, archiveSuffix+"/") {
		return name
	}
	rest, _, _ := strings.Cut(after, "/")
	if _, err := s.Stat(before + "%" + rest); errors.Is(err, fs.ErrNotExist) {
		return decoded
	}
	return name
}

// find splits source into an archive's directory and a path inside it.
func (o Options) find(source string) (dir *archiveDir, inner string, err error) {
	place, err := o.Locate(source)
	if err != nil {
		return nil, "", err
	}
	var firstErr error
	for _, candidate := range archiveCandidates(place.Path) {
		dir, err := o.readDir(store.Location{Store: place.Store, Path: candidate})
		if err == nil {
			return dir, strings.TrimPrefix(place.Path[len(candidate):], "/"), nil
		}
		_, isOther := errors.AsType[notArchiveError](err)
		if !store.IsAbsent(err) && !isOther && (firstErr == nil || !errors.Is(err, fs.ErrPermission)) {
			return nil, "", err
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return nil, "", firstErr
}

// archiveCandidates returns name and the directories above it, deepest first,
// with those called *.har before the rest.
func archiveCandidates(name string) []string {
	var likely, others []string
	for {
		if strings.HasSuffix(name, archiveSuffix) {
			likely = append(likely, name)
		} else {
			others = append(others, name)
		}
		if name == path.Dir(name) {
			return slices.Concat(likely, others)
		}
		name = path.Dir(name)
	}
}

// A notArchiveError describes something that exists but is no whole archive.
type notArchiveError struct{ error }

// readDir lists the archive at place, or says what is there instead.
func (o Options) readDir(place store.Location) (*archiveDir, error) {
	info, err := place.Store.Stat(place.Path)
	if err != nil {
		return nil, adviseOnAccess(place, err)
	}
	if !info.Mode.IsDir() {
		return nil, notArchiveError{describeFile(place, info)}
	}
	dir := &archiveDir{Location: place, options: o, info: info}
	// Without the suffix this is probably an ordinary directory, and may be huge.
	if !strings.HasSuffix(place.Path, archiveSuffix) && !dir.exists(index.MasterFile) && !dir.exists(index.IndexFile) {
		return nil, notArchiveError{errNoIndexFiles(place)}
	}
	if err := dir.list(); err != nil {
		return nil, adviseOnAccess(place, err)
	}
	if err := dir.checkComplete(); err != nil {
		return nil, notArchiveError{err}
	}
	return dir, nil
}

func adviseOnAccess(place store.Location, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, fs.ErrInvalid):
		return fmt.Errorf("%s: %w; check the path", place, store.Cause(err))
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s: %w; ask its owner for read access", place, store.Cause(err))
	}
	return err
}

func errNoIndexFiles(place store.Location) error {
	return fmt.Errorf("%s is not a Hadoop Archive: it has no %s or %s; name the directory that holds them, or use --tree for the archives below it",
		place, index.MasterFile, index.IndexFile)
}

func describeFile(place store.Location, info store.Info) error {
	head := make([]byte, min(info.Size, 64))
	if f, err := place.Store.Open(place.Path, info); err == nil {
		defer f.Close()
		if f.Fill(head, 0) == nil && strings.HasPrefix(strings.TrimLeft(string(head), "\ufeff \t\r\n"), "{") {
			return fmt.Errorf("%s is an HTTP Archive (JSON from a browser), not a Hadoop Archive; open it in the browser's developer tools", place)
		}
	}
	return fmt.Errorf("%s is a file, but a Hadoop Archive is a directory; name the one that holds %s", place, index.IndexFile)
}
