package mount

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

const (
	firstRetryWindow = 200 * time.Millisecond
	nextRetryWindow  = 25 * time.Millisecond // other readers of the page follow at once
	// One system call can read ahead again, ask for its page, and repeat both if the page is dropped meanwhile.
	retriesPerThread = 4
)

// When a READ fails, the kernel asks again for the one page that each waiting
// reader needs (mm/filemap.c, filemap_update_page). timeouts recognises those
// requests, so that a reader waits out the timeout only once.
type timeouts struct {
	mu     sync.Mutex
	recent []timeout
}

type timeout struct {
	node, start, end uint64
	err              error
	until            time.Time
	retries          map[uint32]int // by thread, so that one which keeps trying gets through
}

func (t *timeouts) note(in *fuse.ReadIn, err error) {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.recent = append(t.recent, timeout{in.NodeId, in.Offset, in.Offset + uint64(in.Size), err, time.Now().Add(firstRetryWindow), map[uint32]int{}})
	}
}

// repeated returns the error of the READ that this one repeats, if it does.
func (t *timeouts) repeated(in *fuse.ReadIn) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent = slices.DeleteFunc(t.recent, func(r timeout) bool { return time.Now().After(r.until) })
	for i := range t.recent {
		if r := &t.recent[i]; r.node == in.NodeId && r.start < in.Offset+uint64(in.Size) && in.Offset < r.end && r.retries[in.Pid] < retriesPerThread {
			r.retries[in.Pid]++
			r.until = time.Now().Add(nextRetryWindow)
			return r.err
		}
	}
	return nil
}
