package mount

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/harfs/access"
	"github.com/harmount/harmount/harfs/mount/internal/readahead"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/index"
)

// A fileSystem answers the kernel's requests. FUSE node IDs are the view's, so
// it keeps nothing per file. Changes never get here, as the mount is read-only.
type fileSystem struct {
	fuse.RawFileSystem
	view       view.View
	policy     access.Policy
	connection *connection

	canChange        bool // names can come and go, as in a tree
	handles          dirHandles
	hasHiddenCallers atomic.Bool // see gate.go

	readAhead *readahead.ReadAhead
	// With this in every inode, a file handle from another mount, as an NFS client may hold, opens nothing here.
	generation uint64

	since       time.Time
	root        atomic.Pointer[view.Attr] // as the kernel last saw it
	journal     *journal
	bytesRead   atomic.Int64
	storeCounts func() StoreCounts
}

func newFileSystem(v view.View, root *view.Attr, c *connection, options Options) *fileSystem {
	f := &fileSystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		view:          v,
		policy:        access.Policy{Shared: options.AllowOther, UID: options.UID, GID: options.GID, Umask: options.Umask},
		connection:    c,
		canChange:     root.Changing || !root.Expires.IsZero(),
		generation:    uint64(rand.Uint32()),
		since:         time.Now(),
		journal:       &journal{report: options.Report, advise: options.Advise},
		storeCounts:   options.StoreCounts,
	}
	f.root.Store(root)
	return f
}

func (f *fileSystem) isReadAhead(in *fuse.InHeader) bool { return f.readAhead.IsFromHelper(in.Pid) }

func (f *fileSystem) kernelSupports(capability uint64) bool {
	return f.connection.kernel.Flags64()&capability != 0
}

// fail is the one way from a view's error to an errno. A failure is EIO, since
// any other errno would tell the reader something about the member that is not
// so. A node that is gone is ESTALE, on which the kernel looks the path up afresh.
func (f *fileSystem) fail(r *request, err error) fuse.Status {
	switch {
	case r.Err() != nil:
		return fuse.EINTR
	case r.isReadAhead && !errors.Is(err, view.ErrGone):
		return fuse.EIO // a reader who wants the same will ask again, and that is reported
	case errors.Is(err, view.ErrGone):
		return fuse.Status(unix.ESTALE)
	}
	f.journal.fail(r.caller.Uid, fmt.Errorf("/%s: %w", f.view.Path(r.node), err))
	return fuse.EIO
}

func (f *fileSystem) Ioctl(<-chan struct{}, *fuse.IoctlIn, []byte, *fuse.IoctlOut, []byte) fuse.Status {
	return fuse.Status(unix.ENOTTY)
}

func (f *fileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	const blockSize = 4096
	nodes, bytes := f.view.Totals()
	*out = fuse.StatfsOut{
		Blocks: uint64(bytes/blockSize + 1), Files: uint64(nodes),
		Bsize: blockSize, Frsize: blockSize, NameLen: index.MaxNameLength,
	}
	return fuse.OK
}
