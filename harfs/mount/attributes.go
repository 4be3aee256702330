package mount

import (
	"io/fs"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/harfs/access"
	"github.com/harmount/harmount/harfs/view"
)

// An archive never changes, so the kernel may keep what it learns of one.
const forever = 365 * 24 * time.Hour

func timeoutUntil(expires time.Time) time.Duration {
	if expires.IsZero() {
		return forever
	}
	return max(0, time.Until(expires))
}

func (f *fileSystem) Lookup(interrupt <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	r := f.newRequest(interrupt, in)
	defer r.finish()
	// The gate comes first, or a miss would tell which names exist.
	gate, status := f.passGate(r, access.Execute)
	if !status.Ok() {
		return status
	}
	attr, found, err := f.view.Lookup(r, r.node, name)
	if err == nil && found && attr.Unsized {
		attr, err = f.view.Attr(r, attr.Node)
	}
	if err == nil && found && f.lacksGate(&attr) {
		err = f.refreshGate(r, &attr)
	}
	switch {
	case err != nil:
		return f.fail(r, err)
	case found:
		if attr.Mode.IsRegular() {
			f.readAhead.FileFound(r, attr.Node)
		}
		f.fillEntry(out, &attr, f.mayCacheNames(gate))
	case f.canChange || !f.mayCacheNames(gate):
		return fuse.ENOENT
	default:
		out.SetEntryTimeout(forever) // node 0 is a miss that the kernel may keep, unlike ENOENT
	}
	return fuse.OK
}

func (f *fileSystem) GetAttr(interrupt <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	r := f.newRequest(interrupt, &in.InHeader)
	defer r.finish()
	attr, err := f.view.Attr(r, r.node)
	if err == nil {
		err = f.refreshGate(r, &attr)
	}
	if err != nil {
		return f.fail(r, err)
	}
	if r.node == view.Root {
		f.root.Store(new(attr))
	}
	f.fillAttr(&out.Attr, &attr)
	out.SetTimeout(f.attrTimeout(&attr))
	return fuse.OK
}

// Access is only asked when the kernel does not enforce modes. The one user who
// then gets in may read everything, but a file is a program only if its mode says so.
func (f *fileSystem) Access(interrupt <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	r := f.newRequest(interrupt, &in.InHeader)
	defer r.finish()
	attr, err := f.view.Attr(r, r.node)
	if err != nil {
		return f.fail(r, err)
	}
	if in.Mask&unix.X_OK != 0 && !attr.Mode.IsDir() && f.policy.Shown(&attr).Mode&0o111 == 0 {
		return fuse.EACCES
	}
	return fuse.OK
}

func (f *fileSystem) fillEntry(out *fuse.EntryOut, attr *view.Attr, mayCacheName bool) {
	out.NodeId, out.Generation = uint64(attr.Node), f.generation
	f.fillAttr(&out.Attr, attr)
	out.SetAttrTimeout(f.attrTimeout(attr))
	if mayCacheName {
		out.SetEntryTimeout(timeoutUntil(attr.Expires))
	}
}

func (f *fileSystem) fillAttr(out *fuse.Attr, attr *view.Attr) {
	const sector = 512
	shown := f.policy.Shown(attr)
	seconds, nanoseconds := uint64(attr.ModTime.Unix()), uint32(attr.ModTime.Nanosecond())
	*out = fuse.Attr{
		Ino: attr.Inode, Size: uint64(attr.Size), Blocks: (uint64(attr.Size) + sector - 1) / sector,
		Atime: seconds, Mtime: seconds, Ctime: seconds,
		Atimensec: nanoseconds, Mtimensec: nanoseconds, Ctimensec: nanoseconds,
		Mode: fileType(attr) | shown.Mode, Nlink: attr.Links, Uid: shown.UID, Gid: shown.GID,
	}
}

func fileType(attr *view.Attr) uint32 {
	switch attr.Mode.Type() {
	case fs.ModeDir:
		return unix.S_IFDIR
	case fs.ModeSymlink:
		return unix.S_IFLNK
	case fs.ModeNamedPipe:
		return unix.S_IFIFO
	case fs.ModeSocket:
		return unix.S_IFSOCK
	case fs.ModeDevice:
		return unix.S_IFBLK
	case fs.ModeDevice | fs.ModeCharDevice:
		return unix.S_IFCHR
	}
	return unix.S_IFREG
}
