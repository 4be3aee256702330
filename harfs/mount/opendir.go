package mount

import (
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/harfs/view"
)

// snapshots hold the entries of open directories that can change, so that a
// change in mid-listing makes no reader skip or repeat one.
type snapshots struct {
	mu     sync.Mutex
	byFile map[uint64][]view.Attr
	last   uint64
}

// OpenDir is declined like Open, unless the view can change.
func (f *fileSystem) OpenDir(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if !f.isLive && f.kernel.Flags64()&fuse.CAP_NO_OPENDIR_SUPPORT != 0 {
		return fuse.ENOSYS
	}
	attr, err := f.view.Attr(view.Node(in.NodeId))
	if err != nil {
		return f.fail(&in.InHeader, err)
	}
	if !attr.Changing {
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_CACHE_DIR
		return f.mayList(&in.InHeader)
	}
	f.snapshots.mu.Lock()
	defer f.snapshots.mu.Unlock()
	f.snapshots.last++
	out.Fh = f.snapshots.last
	return fuse.OK
}

// mayList applies the guards that an archive in a tree puts on its top entries to their names.
func (f *fileSystem) mayList(in *fuse.InHeader) (status fuse.Status) {
	attr, err := f.view.Attr(view.Node(in.NodeId))
	if err == nil && !attr.Changing {
		err = f.view.List(attr.Node, 0, func(first *view.Attr) bool {
			if !f.people.admits(in.Caller, first.Guards) {
				status = fuse.EACCES
			}
			return false
		})
	}
	if err != nil {
		return f.fail(in, err)
	}
	return status
}

func (f *fileSystem) ReleaseDir(in *fuse.ReleaseIn) {
	f.snapshots.mu.Lock()
	defer f.snapshots.mu.Unlock()
	delete(f.snapshots.byFile, in.Fh)
}

// entries lists from a snapshot if the handle has one. Reading from the start takes a new one.
func (f *fileSystem) entries(in *fuse.ReadIn, from int, yield func(*view.Attr) bool) error {
	if in.Fh == 0 {
		return f.view.List(view.Node(in.NodeId), from, yield)
	}
	s := &f.snapshots
	s.mu.Lock()
	all, taken := s.byFile[in.Fh]
	s.mu.Unlock()
	if !taken || in.Offset == 0 {
		all = nil
		err := f.view.List(view.Node(in.NodeId), 0, func(attr *view.Attr) bool {
			all = append(all, *attr)
			all[len(all)-1].Position = len(all) - 1
			return true
		})
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.byFile[in.Fh] = all
		s.mu.Unlock()
	}
	for i := from; i < len(all); i++ {
		if !yield(&all[i]) {
			break
		}
	}
	return nil
}
