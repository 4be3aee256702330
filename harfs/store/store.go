// Package store is the seam between archives and the places that hold them.
// It has the interface and the local disk; remote stores are below it.
package store

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"
	"time"
)

// A Store holds files under absolute, slash-separated paths. It is safe for
// concurrent use. Its errors name the path, and match fs.ErrNotExist or
// fs.ErrPermission where those are the cause.
type Store interface {
	// Stat describes one file.
	Stat(path string) (Info, error)
	// List describes a directory's entries in name order, links as links.
	List(dir string) ([]Info, error)
	// Open gives access to the version of a file that info describes.
	Open(path string, info Info) (File, error)
	// URL returns how a user would name path. It holds no secret.
	URL(path string) string
}

// A Writable store can hold new archives.
type Writable interface {
	Store
	// Mkdir makes a directory, and those above it, unless it is there.
	Mkdir(path string, mode fs.FileMode) error
	// Put makes a new private file of what write writes, and makes it durable.
	// A replication of 0 is the store's default.
	Put(path string, replication int, write func(io.Writer) error) error
	Chmod(path string, mode fs.FileMode) error
	// Rename moves a directory durably, and fails with fs.ErrExist rather than replace anything.
	Rename(from, to string) error
	RemoveAll(path string) error
}

// A File is one version of a stored file. It is safe for concurrent use.
type File interface {
	Filler
	io.Closer
}

// A Filler reads exactly len(p) bytes at off, or fails.
type Filler interface {
	Fill(p []byte, off int64) error
}

// ErrChanged is the cause of a failed Open or Fill when the file is no longer
// the version that was asked for.
var ErrChanged = errors.New("replaced or changed while in use")

// ErrDamaged matches the error for bytes that are missing or wrong in the store
// itself, which trying again will not cure.
var ErrDamaged = errors.New("damaged")

// ErrNotRegular is the cause of a failed Open of a directory, a link or a device.
var ErrNotRegular = errors.New("not a regular file")

// IsAbsent reports whether a failed Stat or List means that nothing has, or could have, that path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, fs.ErrInvalid)
}

// Info describes one version of a file.
type Info struct {
	Name    string
	Size    int64
	ModTime time.Time
	Access
	Target string // of a symbolic link

	// ID and Changed tell versions apart that agree in size and time.
	ID      uint64
	Changed int64

	HasACL       bool // on the local disk, only with Local.FindACLs
	ErasureCoded bool
}

// SameVersion reports whether both describe the same contents of the same file.
func (i Info) SameVersion(other Info) bool {
	return i.ID == other.ID && i.Changed == other.Changed && i.Size == other.Size && i.ModTime.Equal(other.ModTime)
}

// A Location is a path in a Store.
type Location struct {
	Store Store
	Path  string
}

// Join returns the location of name below l.
func (l Location) Join(name string) Location { return Location{l.Store, path.Join(l.Path, name)} }

// IsWithin reports whether l is dir or lies below it.
func (l Location) IsWithin(dir Location) bool {
	return l.Store.URL("/") == dir.Store.URL("/") && strings.HasPrefix(l.Path+"/", strings.TrimSuffix(dir.Path, "/")+"/")
}

// String returns the location's URL.
func (l Location) String() string { return l.Store.URL(l.Path) }

// A Connector finds the place that a remote URL names. Without a scheme or a
// host it uses the default file system's, and a relative path starts at the
// user's home there.
type Connector interface {
	Connect(scheme, host, path string) (Location, error)
}

// NewReader reads the first size bytes of f.
func NewReader(f Filler, size int64) *io.SectionReader {
	return io.NewSectionReader(readerAt{f}, 0, size)
}

type readerAt struct{ Filler }

func (r readerAt) ReadAt(p []byte, off int64) (int, error) {
	if err := r.Fill(p, off); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Cause strips the operation and the path from an error, for a caller that
// names the file in its own words.
func Cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
