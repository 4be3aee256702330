// Package tree is the view of a directory tree in which every directory called
// *.har shows as the members of that archive. All else passes through.
//
// Nothing is read before it is asked for, and changes in the store show within
// a few seconds. A file or an archive that has changed becomes a new node, so
// that no node ever gives a mixture of two versions.
package tree

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"sync"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/lease"
)

// DefaultIndexBudget is the memory that the indexes of idle archives may take.
const DefaultIndexBudget = 256 << 20

// A node is an entry's number above these bits, and within them the node of a
// member in its archive, or view.Root for the entry itself.
const memberBits = 27

// Tree implements view.View.
type Tree struct {
	options  harfs.Options
	top      store.Location
	archives *lease.Pool[*entry, *harfs.Archive]

	mu      sync.Mutex // never held while waiting for the store
	entries map[uint64]*entry
	next    uint64
}

// Open checks that source is a directory. An indexBudget of 0 is the default.
// No link below source is ever followed.
func Open(source string, options harfs.Options, indexBudget int64) (*Tree, error) {
	options.Shared = true
	top, info, err := options.LocateDirectory(source)
	if err != nil {
		return nil, err
	}
	t := &Tree{options: options, top: top, entries: map[uint64]*entry{}}
	t.archives = lease.NewPool[*entry](cmp.Or(indexBudget, DefaultIndexBudget), func(a *harfs.Archive) { a.Close() })
	t.add(nil, info)
	return t, nil
}

// Location returns the top of the tree.
func (t *Tree) Location() store.Location { return t.top }

// Close releases all files and indexes.
func (t *Tree) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if root := t.entries[0]; root != nil {
		t.forget(root)
	}
	return nil
}

func (t *Tree) find(node view.Node) (e *entry, member view.Node, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e = t.entries[uint64(node>>memberBits)]; e == nil {
		return nil, 0, view.ErrGone
	}
	return e, node & (1<<memberBits - 1), nil
}

// Attr implements view.View.
func (t *Tree) Attr(node view.Node) (attr view.Attr, err error) {
	e, member, err := t.find(node)
	if err != nil {
		return attr, err
	}
	if member == view.Root {
		_, err = t.current(e)
		return t.describe(e), err // as it last was, if it has been replaced
	}
	err = t.inArchive(e, func(a *openArchive) (err error) {
		attr, err = a.Attr(member)
		a.adopt(&attr)
		return err
	})
	return attr, err
}

// Lookup implements view.View.
func (t *Tree) Lookup(dir view.Node, name string) (attr view.Attr, found bool, err error) {
	e, member, err := t.find(dir)
	if err != nil {
		return attr, false, err
	}
	if e.isArchive {
		err = t.inArchive(e, func(a *openArchive) (err error) {
			attr, found, err = a.Lookup(member, name)
			a.adopt(&attr)
			return err
		})
		return attr, found, err
	}
	child, err := t.child(e, name)
	if child == nil {
		return attr, false, err
	}
	return t.describe(child), true, nil
}

// List implements view.View. Only a listing from the start looks for changes.
func (t *Tree) List(dir view.Node, from int, yield func(*view.Attr) bool) error {
	e, member, err := t.find(dir)
	if err != nil {
		return err
	}
	if e.isArchive {
		return t.inArchive(e, func(a *openArchive) error {
			return a.List(member, from, func(attr *view.Attr) bool { a.adopt(attr); return yield(attr) })
		})
	}
	children, err := t.listing(e, from == 0)
	for _, child := range children[min(from, len(children)):] {
		if !yield(new(t.describe(child))) {
			break
		}
	}
	return err
}

// Read implements view.View.
func (t *Tree) Read(file view.Node, p []byte, off int64) (n int, err error) {
	e, member, err := t.find(file)
	if err != nil {
		return 0, err
	}
	if e.isArchive {
		err = t.inArchive(e, func(a *openArchive) (err error) {
			n, err = a.Read(member, p, off)
			return err
		})
		return n, err
	}
	if e.file == nil {
		return 0, store.ErrNotRegular
	}
	if n = int(max(0, min(int64(len(p)), e.size-off))); n == 0 {
		return 0, nil
	}
	if err = e.file().Fill(p[:n], off); errors.Is(err, fs.ErrNotExist) {
		err = view.ErrGone
	}
	if err != nil {
		return 0, err
	}
	return n, nil
}

// Peek implements view.View.
func (t *Tree) Peek(file view.Node, p []byte) (filled bool) {
	e, member, err := t.find(file)
	switch {
	case err != nil:
	case e.isArchive:
		t.ifLoaded(e, func(a view.View) { filled = a.Peek(member, p) })
	case e.file != nil:
		filled = e.file().Peek(p, 0)
	}
	return filled
}

// Path implements view.View. For a member of an archive that is not in memory it names the archive.
func (t *Tree) Path(node view.Node) string {
	e, member, err := t.find(node)
	if err != nil {
		return "(gone)"
	}
	name := e.path
	if member != view.Root {
		t.ifLoaded(e, func(a view.View) { name = path.Join(name, a.Path(member)) })
	}
	return name
}

// Totals implements view.View. It counts what has been seen outside archives.
func (t *Tree) Totals() (nodes, bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return int64(len(t.entries)), 0
}
