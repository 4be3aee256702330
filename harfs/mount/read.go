package mount

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/harfs/view"
)

// Open answers ENOSYS where the kernel takes that to mean that opens always
// succeed and keep the cache (fs/fuse/file.c, fuse_file_open). That saves two
// round trips for each file.
//
// A file that breaks off bypasses the cache. There a page is whole or missing,
// so the last of its good bytes could not be given without looking like its end.
func (f *fileSystem) Open(interrupt <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	if _, isBreakable := f.view.(view.Breakable); !isBreakable {
		if f.kernelSupports(fuse.CAP_NO_OPEN_SUPPORT) {
			return fuse.ENOSYS
		}
		return fuse.OK
	}
	r := f.newRequest(interrupt, &in.InHeader)
	defer r.finish()
	attr, err := f.view.Attr(r, r.node)
	if err != nil {
		return f.fail(r, err)
	}
	if attr.BreaksOff {
		out.OpenFlags = fuse.FOPEN_DIRECT_IO
	}
	return fuse.OK
}

// Flush answers ENOSYS, after which close sends no request (fs/fuse/file.c, fuse_flush).
func (f *fileSystem) Flush(<-chan struct{}, *fuse.FlushIn) fuse.Status { return fuse.ENOSYS }

func (f *fileSystem) Read(interrupt <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	r := f.newRequest(interrupt, &in.InHeader)
	defer r.finish()
	r.kind = cachedRead
	if in.Flags&unix.O_DIRECT != 0 {
		r.kind = directRead
	}
	n, err := f.view.Read(r, r.node, buf[:in.Size], int64(in.Offset))
	// Only a read that bypasses the cache names its owner (fs/fuse/file.c, fuse_send_read). For a page, short means the end.
	if err != nil && (n == 0 || in.ReadFlags&fuse.READ_LOCKOWNER == 0) {
		return nil, f.fail(r, err)
	}
	f.bytesRead.Add(int64(n))
	if in.Offset == 0 && r.kind == cachedRead && !r.isReadAhead {
		f.readAhead.FileRead(r, r.node)
	}
	return fuse.ReadResultData(buf[:n]), fuse.OK
}

func (f *fileSystem) Readlink(interrupt <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	r := f.newRequest(interrupt, in)
	defer r.finish()
	attr, err := f.view.Attr(r, r.node)
	if err != nil {
		return nil, f.fail(r, err)
	}
	return []byte(attr.Target), fuse.OK
}
