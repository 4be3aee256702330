package mount

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/harfs/view"
)

// "." and ".." come before a directory's own entries.
const dotEntries = 2

func (f *fileSystem) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return f.list(in, func(entry fuse.DirEntry, _ *view.Attr) bool { return out.AddDirEntry(entry) })
}

// ReadDirPlus sends attributes along, which saves a round trip for each stat or open.
func (f *fileSystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	status := f.list(in, func(entry fuse.DirEntry, attr *view.Attr) bool {
		lookup := out.AddDirLookupEntry(entry)
		if lookup != nil && attr != nil && !attr.Unsized && uint64(attr.Node) != f.heldLookup.Load() {
			f.fillEntry(lookup, attr)
		}
		return lookup != nil
	})
	if status.Ok() && len(out.Bytes()) == 0 {
		f.pusher.afterListing(view.Node(in.NodeId), in.Pid)
	}
	return status
}

// listIfScannedByName has the kernel list the directory of a file that is being
// looked up, once enough of its files were read by name. That spares the rest
// their LOOKUP and lets them be pushed. If it fails, reads are only slower.
//
// It takes another process, since a thread of ours that waits on our own mount
// could never be killed. The LOOKUP is held meanwhile, so that this process keeps
// the mount busy for no longer than the reader does. The listing must not link
// the held name: it would wait for that LOOKUP (fs/fuse/readdir.c, fuse_direntplus_link).
func (f *fileSystem) listIfScannedByName(file *view.Attr) {
	if !f.heldLookup.CompareAndSwap(0, uint64(file.Node)) {
		return
	}
	defer f.heldLookup.Store(0)
	if f.kernel.Flags64()&fuse.CAP_PARALLEL_DIROPS != 0 && f.pusher.wantsListing(file.Parent) {
		ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
		defer cancel()
		_ = exec.CommandContext(ctx, "ls", "-f", filepath.Join(f.dir, f.view.Path(file.Parent))).Run()
	}
}

// list uses positions as offsets, so they hold on any handle.
func (f *fileSystem) list(in *fuse.ReadIn, add func(fuse.DirEntry, *view.Attr) bool) fuse.Status {
	dir := view.Node(in.NodeId)
	node := dir
	for i, name := range [dotEntries]string{".", ".."} {
		if in.Offset >= dotEntries {
			break
		}
		attr, err := f.view.Attr(node)
		if err != nil {
			return f.fail(in.NodeId, err)
		}
		entry := fuse.DirEntry{Name: name, Mode: fuse.S_IFDIR, Ino: attr.Inode, Off: uint64(i + 1)}
		if uint64(i) >= in.Offset && !add(entry, nil) {
			return fuse.OK
		}
		node = attr.Parent
	}
	err := f.entries(in, int(max(in.Offset, dotEntries)-dotEntries), func(attr *view.Attr) bool {
		next := uint64(attr.Position) + dotEntries + 1
		return add(fuse.DirEntry{Name: attr.Name, Mode: fileType(attr), Ino: attr.Inode, Off: next}, attr)
	})
	if err != nil {
		return f.fail(in.NodeId, err)
	}
	return fuse.OK
}
