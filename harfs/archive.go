// Package harfs reads Hadoop Archives. An open archive is an io/fs.FS whose
// files also offer ReadAt and Seek.
//
// A read gives a member's exact bytes or an error. Hadoop's .crc side files are
// verified on every read, and an archive that changes while it is open gives
// errors rather than a mixture of old and new.
package harfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/harmount/harmount/cache"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/index"
)

// Options say how archives are found and read. The zero value reads the local
// disk and verifies checksums.
type Options struct {
	// NoChecksum ignores .crc side files, as Hadoop's -ignoreCrc does.
	NoChecksum bool
	// Shared is for archives that are served to other users: see store.Local.
	Shared bool
	// Remote, such as a *hadoop.Client, gives meaning to URLs other than file://.
	Remote store.Connector
	// Cache holds pieces of remote files. By default all archives share one of
	// DefaultCacheSize.
	Cache *cache.Cache
	// Warn, if not nil, is told of a side file that cannot be used, and is ignored as in Hadoop.
	Warn func(error)
}

// DefaultCacheSize is the budget for remote data unless Options.Cache is set.
const DefaultCacheSize = 256 << 20

var (
	localCache   = cache.NewLocal()
	defaultCache = cache.New(DefaultCacheSize, 5*time.Second)
)

// CacheFor returns the cache that a store's files are read through.
func (o Options) CacheFor(s store.Store) *cache.Cache {
	if store.IsLocal(s) {
		return localCache
	}
	return cmp.Or(o.Cache, defaultCache)
}

// Archive is an open Hadoop Archive, or the part of one that its source named.
// It is safe for concurrent use.
type Archive struct {
	view.FS
	dir     *archiveDir
	inner   string
	index   *index.Index
	parts   []*part
	members *members
}

// Open opens the archive at source with the default Options.
func Open(source string) (*Archive, error) { return Options{}.Open(source) }

// Open reads and checks the index of the archive at source, which is a path or
// a URL. Source may go on inside the archive: that directory is then the root,
// and a file is the root's only entry.
func (o Options) Open(source string) (*Archive, error) {
	dir, inner, err := o.find(source)
	if err != nil {
		return nil, err
	}
	return dir.load(inner)
}

// OpenAt is Open for a place that is known to be the archive's own directory.
func (o Options) OpenAt(place store.Location) (*Archive, error) {
	dir, err := o.readDir(place)
	if err != nil {
		return nil, err
	}
	return dir.load("")
}

func (d *archiveDir) load(inner string) (*Archive, error) {
	x, err := d.loadIndex()
	if err != nil {
		return nil, err
	}
	return d.newArchive(x, inner)
}

func (d *archiveDir) newArchive(x *index.Index, inner string) (*Archive, error) {
	a := &Archive{dir: d, inner: inner, index: x, parts: make([]*part, len(x.Parts))}
	for i, p := range x.Parts {
		a.parts[i] = newPart(d, p)
	}
	if inner == "" && x.RootIsFile {
		inner = d.baseName()
	}
	top, found := x.Resolve(inner)
	if !found {
		return nil, fmt.Errorf("%s has no member %q: %w", d.Location, inner, fs.ErrNotExist)
	}
	a.members = newMembers(a, top)
	a.View = a.members
	return a, nil
}

// Location returns the archive's own directory.
func (a *Archive) Location() store.Location { return a.dir.Location }

// String returns the archive's URL, with the path inside it if there is one.
func (a *Archive) String() string { return a.dir.Join(a.inner).String() }

// Name returns the last name in the source, less any ".har".
func (a *Archive) Name() string {
	if a.inner == "" {
		return a.dir.baseName()
	}
	return path.Base(a.inner)
}

// Footprint returns roughly how many bytes of memory the open archive occupies.
func (a *Archive) Footprint() int64 {
	const perFile = 1 << 10
	return a.index.Footprint() + perFile*int64(len(a.dir.files)+len(a.parts))
}

// CheckParts returns an error for each part that is missing, short or
// unreadable, and so fails the members in it. It reads no member.
func (a *Archive) CheckParts() []error {
	var problems []error
	for _, p := range a.parts {
		if err := p.check(); err != nil {
			problems = append(problems, err)
		}
	}
	slices.SortFunc(problems, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return problems
}

// Close releases the archive's files. Reads fail from then on.
func (a *Archive) Close() error {
	for _, p := range a.parts {
		p.file.Close()
	}
	return nil
}

// adviseOnIndex puts the archive's location before an index error, and the next step after it.
func (d *archiveDir) adviseOnIndex(err error) error {
	if _, ok := errors.AsType[*index.FormatError](err); !ok {
		return err
	}
	advice := "restore the index files from another copy of the archive"
	if _, ok := errors.AsType[index.LimitError](err); ok {
		advice = "unless the file is damaged, read this archive with Hadoop"
	}
	return fmt.Errorf("%s/%w; %s", d.Location, err, advice)
}
