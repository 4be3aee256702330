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
	nextRetryWindow  = 10 * time.Millisecond // other readers of the page follow at once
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
	retried          []uint32 // threads, whose next read is a new one
}

func (t *timeouts) note(in *fuse.ReadIn, err error) {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.recent = append(t.recent, timeout{in.NodeId, in.Offset, in.Offset + uint64(in.Size), err, time.Now().Add(firstRetryWindow), nil})
	}
}

// repeated returns the error of the READ that this one repeats, if it does.
func (t *timeouts) repeated(in *fuse.ReadIn) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent = slices.DeleteFunc(t.recent, func(r timeout) bool { return time.Now().After(r.until) })
	for i := range t.recent {
		if r := &t.recent[i]; r.node == in.NodeId && r.start <= in.Offset && in.Offset < r.end && !slices.Contains(r.retried, in.Pid) {
			r.retried, r.until = append(r.retried, in.Pid), time.Now().Add(nextRetryWindow)
			return r.err
		}
	}
	return nil
}
