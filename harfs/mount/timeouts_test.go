package mount

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/harmount/harmount/internal/hartest"
)

func TestOnlyTheKernelsRetryIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read := func(node, offset uint64) question { return question{node: node, start: offset, end: offset + 8192} }
		var recent timeouts
		recent.note(read(5, 0), os.ErrDeadlineExceeded)
		recent.note(read(6, 0), os.ErrPermission)
		hartest.Equal(t, "after a quick failure", recent.repeated(read(6, 0), 1), nil)
		hartest.Equal(t, "elsewhere in the file", recent.repeated(read(5, 8192), 1), nil)
		for range retriesPerThread {
			hartest.Equal(t, "a retry", recent.repeated(read(5, 4096), 1), os.ErrDeadlineExceeded)
		}
		hartest.Equal(t, "another waiter's", recent.repeated(read(5, 4096), 2), os.ErrDeadlineExceeded)
		hartest.Equal(t, "the reader's next read", recent.repeated(read(5, 4096), 1), nil)
		time.Sleep(2 * nextRetryWindow)
		hartest.Equal(t, "a later reader", recent.repeated(read(5, 4096), 3), nil)

		recent.note(question{node: 1, name: "a"}, os.ErrDeadlineExceeded)
		hartest.Equal(t, "another name", recent.repeated(question{node: 1, name: "b"}, 2), nil)
		hartest.Equal(t, "the same name", recent.repeated(question{node: 1, name: "a"}, 2), os.ErrDeadlineExceeded)
	})
}
