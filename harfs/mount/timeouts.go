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
// reader needs (mm/filemap.c, filemap_update_page). Readers of one name likewise
// send their LOOKUPs in turn (fs/dcache.c, d_alloc_parallel). timeouts recognises
// those requests, so that all wait out the timeout only once.
type timeouts struct {
	mu     sync.Mutex
	recent []timeout
}

// A question is for bytes of a file, or for a name in a directory.
type question struct {
	node       uint64
	start, end uint64
	name       string
}

func bytesOf(in *fuse.ReadIn) question {
	return question{node: in.NodeId, start: in.Offset, end: in.Offset + uint64(in.Size)}
}

func (q question) overlaps(other question) bool {
	return q == other || q.node == other.node && q.start < other.end && other.start < q.end
}

type timeout struct {
	question
	err     error
	until   time.Time
	retries map[uint32]int // by thread, so that one which keeps trying gets through
}

func (t *timeouts) note(q question, err error) {
	window := firstRetryWindow
	if q.name != "" { // perhaps nobody else waits, and a new reader must not be turned away
		window = nextRetryWindow
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.recent = append(t.recent, timeout{q, err, time.Now().Add(window), map[uint32]int{}})
	}
}

// repeated returns the error of the request that this one repeats, if it does.
func (t *timeouts) repeated(q question, thread uint32) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent = slices.DeleteFunc(t.recent, func(r timeout) bool { return time.Now().After(r.until) })
	for i := range t.recent {
		if r := &t.recent[i]; r.overlaps(q) && r.retries[thread] < retriesPerThread {
			r.retries[thread]++
			r.until = time.Now().Add(nextRetryWindow)
			return r.err
		}
	}
	return nil
}
