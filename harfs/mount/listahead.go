package mount

import (
	"context"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/harfs/view"
)

// The shell lists the directory to expand the pattern. The name is not among its arguments, which every user can see.
const (
	listingScript  = `: "$DIRECTORY"/*.no-such-suffix`
	listingTimeout = 5 * time.Second
)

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
		ctx, cancel := context.WithTimeout(context.Background(), listingTimeout)
		defer cancel()
		shell := exec.CommandContext(ctx, "/bin/sh", "-c", listingScript)
		shell.Env = []string{"DIRECTORY=" + filepath.Join(f.dir, f.view.Path(file.Parent))}
		_ = shell.Run()
	}
}
