package mount

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/internal/hartest"
)

func TestOnlyTheKernelsRetryIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read := func(node, offset uint64, thread uint32) *fuse.ReadIn {
			return &fuse.ReadIn{InHeader: fuse.InHeader{NodeId: node, Caller: fuse.Caller{Pid: thread}}, Offset: offset, Size: 8192}
		}
		var recent timeouts
		recent.note(read(5, 0, 1), os.ErrDeadlineExceeded)
		recent.note(read(6, 0, 1), os.ErrPermission)
		hartest.Equal(t, "after a quick failure", recent.repeated(read(6, 0, 1)), nil)
		hartest.Equal(t, "elsewhere in the file", recent.repeated(read(5, 8192, 1)), nil)
		for range retriesPerThread {
			hartest.Equal(t, "a retry", recent.repeated(read(5, 4096, 1)), os.ErrDeadlineExceeded)
		}
		hartest.Equal(t, "another waiter's", recent.repeated(read(5, 4096, 2)), os.ErrDeadlineExceeded)
		hartest.Equal(t, "the reader's next read", recent.repeated(read(5, 4096, 1)), nil)
		time.Sleep(2 * nextRetryWindow)
		hartest.Equal(t, "a later reader", recent.repeated(read(5, 4096, 3)), nil)
	})
}
