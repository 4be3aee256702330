package mount

import (
	"context"
	"runtime"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/parallel"
)

// "." and ".." come before a directory's own entries.
const dotEntries = 2

func (f *fileSystem) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return f.list(in, func(entry fuse.DirEntry, _ *view.Attr) bool { return out.AddDirEntry(entry) })
}

// ReadDirPlus sends attributes along, which saves a round trip for each stat or open.
func (f *fileSystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	isScanning := f.pusher.isScanning(view.Node(in.NodeId), in.Pid)
	if isScanning && f.hasUnsized.Load() {
		f.sizeAhead(in)
	}
	pushable := 0
	status := f.list(in, func(entry fuse.DirEntry, attr *view.Attr) bool {
		if attr != nil && attr.Unsized {
			f.hasUnsized.Store(true)
		}
		lookup := out.AddDirLookupEntry(entry)
		if lookup != nil && attr != nil && !attr.Unsized && uint64(attr.Node) != f.heldLookup.Load() {
			if f.fillEntry(lookup, attr); isPushable(attr) {
				pushable++
			}
		}
		// A scan's first reply is kept short, so that its files can be pushed while the kernel takes in the rest.
		return lookup != nil && (!isScanning || in.Offset > 0 || pushable < trustedWindow)
	})
	if status.Ok() {
		f.pusher.afterListing(in, pushable, len(out.Bytes()) == 0)
	}
	return status
}

// sizeAhead learns, on all cores, the sizes of the small files that one reply has room for.
func (f *fileSystem) sizeAhead(in *fuse.ReadIn) {
	const leastEntrySize, maxStoredSize = 160, 64 << 10
	var nodes []view.Node
	room := in.Size / leastEntrySize
	_ = f.entries(in, position(in), func(attr *view.Attr) bool {
		if attr.Unsized && attr.Size <= maxStoredSize {
			nodes = append(nodes, attr.Node)
		}
		room--
		return room > 0
	})
	// An error means that the store is failing, and the file's own reader will hear of it.
	_ = parallel.Each(context.Background(), min(runtime.GOMAXPROCS(0), maxPushWorkers), nodes, func(_ context.Context, node view.Node, _ *struct{}) error {
		_, err := f.view.Attr(node)
		return err
	})
}

func position(in *fuse.ReadIn) int { return int(max(in.Offset, dotEntries) - dotEntries) }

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
			return f.fail(&in.InHeader, err)
		}
		entry := fuse.DirEntry{Name: name, Mode: fuse.S_IFDIR, Ino: attr.Inode, Off: uint64(i + 1)}
		if uint64(i) >= in.Offset && !add(entry, nil) {
			return fuse.OK
		}
		node = attr.Parent
	}
	err := f.entries(in, position(in), func(attr *view.Attr) bool {
		next := uint64(attr.Position) + dotEntries + 1
		return add(fuse.DirEntry{Name: attr.Name, Mode: fileType(attr), Ino: attr.Inode, Off: next}, attr)
	})
	if err != nil {
		return f.fail(&in.InHeader, err)
	}
	return fuse.OK
}
