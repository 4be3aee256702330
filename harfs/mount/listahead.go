package mount

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/parallel"
)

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
		f.server.InodeNotify(uint64(file.Parent), 0, 0) // drops any listing that the kernel has
		ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
		defer cancel()
		_ = exec.CommandContext(ctx, "ls", "-f", filepath.Join(f.dir, f.view.Path(file.Parent))).Run()
	}
}
