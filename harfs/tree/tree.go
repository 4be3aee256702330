// Package tree is the view of a directory tree in which every directory called
// *.har shows as the members of that archive. All else passes through.
//
// Nothing is read before it is asked for, unless a scan is under way, and changes in the store show within
// view.Freshness. A file or an archive that has changed becomes a new node, so
// that no node ever gives a mixture of two versions.
package tree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"
	"syscall"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/flight"
	"github.com/harmount/harmount/internal/lease"
)

// DefaultIndexBudget is the memory that the indexes of idle archives may take.
const DefaultIndexBudget = 256 << 20

// A node is an entry's number above these bits, and within them the node of a
// member in its archive, or view.Root for the entry itself.
const memberBits = 27

// Tree implements view.View.
type Tree struct {
	// StripSuffix shows the archive a.har as a, unless something else has that name. Set it before the first call.
	StripSuffix bool

	options       harfs.Options
	top           store.Location
	archives      *lease.Pool[*entry, *harfs.Archive]
	indexBudget   int64
	rootRefresher flight.Refresher
	lifetime      context.Context // of work that nobody waits for
	stop          context.CancelFunc

	mu      sync.Mutex // never held while waiting for the store
	entries map[uint64]*entry
	next    uint64
}

// Open is OpenAt for a path or a URL, with no way to cancel it.
func Open(source string, options harfs.Options, indexBudget int64) (*Tree, error) {
	top, err := options.Locate(source)
	if err != nil {
		return nil, err
	}
	return OpenAt(context.Background(), top, options, indexBudget)
}

// OpenAt checks that top is a directory. An indexBudget of 0 is the default.
// No link below top is ever followed.
func OpenAt(ctx context.Context, top store.Location, options harfs.Options, indexBudget int64) (*Tree, error) {
	top.Members = false
	if top.Store.Features().HostPaths {
		top.Store = store.Local{NoFollow: true}
	}
	info, err := top.Stat(ctx)
	if err == nil && !info.Mode.IsDir() {
		err = syscall.ENOTDIR
	}
	if err != nil {
		return nil, top.Explain(err)
	}
	t := &Tree{options: options.WithDefaults(), top: top, indexBudget: cmp.Or(indexBudget, DefaultIndexBudget), entries: map[uint64]*entry{}}
	t.lifetime, t.stop = context.WithCancel(context.Background())
	t.archives = lease.NewPool[*entry](t.indexBudget, func(a *harfs.Archive) { a.Close() })
	t.add(nil, info)
	return t, nil
}

// Location returns the top of the tree.
func (t *Tree) Location() store.Location { return t.top }

// String returns the URL of the top.
func (t *Tree) String() string { return t.top.String() }

// Name returns the last name of the top, which is always fit for a file.
func (t *Tree) Name() string { return cmp.Or(strings.Trim(path.Base(t.top.Path), "/"), "tree") }

// Close releases all files and indexes.
func (t *Tree) Close() error {
	t.stop()
	t.mu.Lock()
	defer t.mu.Unlock()
	if root := t.entries[0]; root != nil {
		t.forget(root)
	}
	return nil
}

// find splits a node into an entry and, if that is an archive, a node of its own view.
func (t *Tree) find(node view.Node) (e *entry, member view.Node, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e, member = t.entries[uint64(node>>memberBits)], node&(1<<memberBits-1)
	if e == nil || member != view.Root && !e.isArchive {
		return nil, 0, view.ErrGone
	}
	return e, member, nil
}

// Attr implements view.View. An entry that has been replaced is described as it last was.
func (t *Tree) Attr(ctx context.Context, node view.Node) (attr view.Attr, err error) {
	e, member, err := t.find(node)
	if err != nil {
		return attr, err
	}
	if member == view.Root {
		err := t.refresh(ctx, e)
		return t.describe(e), err
	}
	err = t.inArchive(ctx, e, func(a *harfs.Archive) (err error) {
		attr, err = a.View.Attr(ctx, member)
		return err
	})
	e.adopt(&attr)
	return attr, err
}

// Lookup implements view.View.
func (t *Tree) Lookup(ctx context.Context, dir view.Node, name string) (attr view.Attr, found bool, err error) {
	e, member, err := t.find(dir)
	switch {
	case err != nil:
		return attr, false, err
	case !e.isDir:
		return attr, false, view.ErrNotDir
	case !view.IsValidName(name):
		return attr, false, nil
	case e.isArchive:
		err = t.inArchive(ctx, e, func(a *harfs.Archive) (err error) {
			attr, found, err = a.View.Lookup(ctx, member, name)
			return err
		})
		e.adopt(&attr)
		return attr, found, err
	}
	child, err := t.shownChild(ctx, e, name)
	if child == nil {
		return attr, false, err
	}
	return t.describe(child), true, nil
}

// List implements view.View.
func (t *Tree) List(ctx context.Context, dir view.Node) (view.Listing, error) {
	e, member, err := t.find(dir)
	switch {
	case err != nil:
		return nil, err
	case !e.isDir:
		return nil, view.ErrNotDir
	case !e.isArchive:
		return t.list(ctx, e)
	}
	if member == view.Root {
		t.openAhead(e)
	}
	var members view.Listing
	err = t.inArchive(ctx, e, func(a *harfs.Archive) (err error) {
		members, err = a.View.List(ctx, member)
		return err
	})
	if err != nil {
		return nil, err
	}
	return memberListing{members, e}, nil
}

// Read implements view.View.
func (t *Tree) Read(ctx context.Context, file view.Node, p []byte, off int64) (n int, err error) {
	e, member, err := t.find(file)
	if err != nil {
		return 0, err
	}
	if e.isArchive {
		err = t.inArchive(ctx, e, func(a *harfs.Archive) (err error) {
			n, err = a.View.Read(ctx, member, p, off)
			return err
		})
		return n, err
	}
	if !t.hasFinalSize(e) {
		if err := t.refresh(ctx, e); err != nil {
			return 0, err
		}
	}
	stored, size, err := t.open(e)
	if err == nil {
		p, err = view.Clip(0, size, p, off)
	}
	if err == nil && len(p) > 0 {
		err = stored.Fill(ctx, p, off)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrClosed) {
		return 0, view.ErrGone
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// Gate implements view.View. It loads the index of an archive that has never been entered.
func (t *Tree) Gate(ctx context.Context, dir view.Node) (*view.Gate, error) {
	e, member, err := t.find(dir)
	if err != nil || !e.isArchive || member != view.Root {
		return nil, err
	}
	if e.monitor.Load() == nil {
		if err := t.inArchive(ctx, e, func(*harfs.Archive) error { return nil }); err != nil {
			return nil, err
		}
	}
	return e.monitor.Load().Gate(ctx), nil
}

// Peek implements view.View.
func (t *Tree) Peek(file view.Node, p []byte) (filled bool) {
	e, member, err := t.find(file)
	if err != nil {
		return false
	}
	if e.isArchive {
		t.ifLoaded(e, func(a view.View) { filled = a.Peek(member, p) })
		return filled
	}
	stored, size, err := t.open(e)
	return err == nil && size == int64(len(p)) && stored.Peek(p, 0)
}

// PeekList implements view.View.
func (t *Tree) PeekList(dir view.Node) (entries view.Listing) {
	e, member, err := t.find(dir)
	if err != nil {
		return nil
	}
	t.ifLoaded(e, func(a view.View) {
		if members := a.PeekList(member); members != nil {
			entries = memberListing{members, e}
		}
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.listing != nil {
		return e.listing
	}
	return entries
}

// Path implements view.View. For a member of an archive that is not in memory it names the archive.
func (t *Tree) Path(node view.Node) string {
	e, member, err := t.find(node)
	if err != nil {
		return view.UnknownPath
	}
	name := t.shownPath(e)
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
