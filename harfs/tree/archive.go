package tree

import (
	"time"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
)

// An openArchive is an archive's own view, while it is held in memory.
type openArchive struct {
	view.View
	entry  *entry
	guards []store.Access
}

// inArchive loads the index if need be. An entry keeps to the version that it
// first loaded, so its members' numbers hold when the index is dropped and read again.
func (t *Tree) inArchive(e *entry, use func(*openArchive) error) error {
	held, err := t.archives.Get(e, func() (*harfs.Archive, int64, error) {
		asked := time.Now()
		a, err := t.options.OpenAt(t.top.Join(e.path))
		if err != nil {
			return nil, 0, err
		}
		if !t.settleVersion(e, a.Version(), asked) {
			a.Close()
			return nil, 0, view.ErrGone
		}
		return a, a.Footprint(), nil
	})
	if err != nil {
		return err
	}
	defer held.Release()
	return use(&openArchive{View: held.Value.View, entry: e})
}

// ifLoaded is inArchive for callers that must not wait for the store.
func (t *Tree) ifLoaded(e *entry, use func(view.View)) {
	if held := t.archives.Peek(e); held != nil {
		defer held.Release()
		use(held.Value.View)
	}
}

// confirmVersion retires the entry of an archive that was entered and has changed since.
func (t *Tree) confirmVersion(e *entry) error {
	asked := time.Now()
	t.mu.Lock()
	wasEntered := e.version != 0
	t.mu.Unlock()
	if !wasEntered {
		return nil
	}
	// An archive that cannot be listed now is left as it is: that may be an outage.
	version, err := t.options.VersionAt(t.top.Join(e.path))
	if err == nil {
		t.settleVersion(e, version, asked)
	}
	return err
}

func (t *Tree) settleVersion(e *entry, version harfs.Version, asked time.Time) (isSame bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.version != 0 && e.version != version && e.parent != nil {
		t.forget(e)
	}
	if isSame = t.isKnown(e) && (e.version == 0 || e.version == version); isSame {
		e.version, e.listed = version, asked
	}
	return isSame
}

// adopt gives a member its place in the tree. The archive's directory shows its
// own mode, which is known without reading anything, so whatever else guards the
// archive is put on the members at its top.
func (a *openArchive) adopt(attr *view.Attr) {
	if attr.Parent == view.Root {
		if a.guards == nil {
			root, _ := a.Attr(view.Root)
			// The first guard is the directory itself.
			a.guards = append([]store.Access{root.Access}, root.Guards[1:]...)
		}
		attr.Guards = a.guards
	}
	base := a.entry.node() - view.Root
	attr.Node, attr.Parent, attr.Inode = base+attr.Node, base+attr.Parent, a.entry.inode+attr.Inode
}
