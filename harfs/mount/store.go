package mount

import (
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/harfs/view"
)

// storesSafely reports whether the kernel is sure to clear the rest of a page
// that a store fills in part. Linux 6.11 added that (CVE-2024-44947), and 6.12 is
// the first to show it, by speaking version 7.41 of the protocol.
func (c *connection) storesSafely() bool { return c.kernel.Minor >= 41 }

// store puts a whole file into the page cache. It waits for any READ of those
// pages, and cannot be killed meanwhile, so no reader may have the file open.
func (f *fileSystem) store(file view.Node, data []byte) error {
	var head struct {
		fuse.OutHeader
		fuse.NotifyStoreOut
	}
	head.OutHeader = fuse.OutHeader{Length: uint32(int(unsafe.Sizeof(head)) + len(data)), Status: -fuse.NOTIFY_STORE_CACHE}
	head.NotifyStoreOut = fuse.NotifyStoreOut{Nodeid: uint64(file), Size: uint32(len(data))}
	_, err := unix.Writev(f.connection.fd, [][]byte{unsafe.Slice((*byte)(unsafe.Pointer(&head)), unsafe.Sizeof(head)), data})
	if err == nil {
		f.bytesRead.Add(int64(len(data)))
	}
	return err
}
