package mount

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

const kernelRetryWindow = 200 * time.Millisecond

// When a READ fails, the kernel at once asks again for the one page that it
// needs (mm/filemap.c, filemap_update_page). timeouts recognises that request,
// so that a reader waits out the timeout only once.
type timeouts struct {
	mu     sync.Mutex
	recent []timeout
}

type timeout struct {
	node, start, end uint64
	at               time.Time
}

func (t *timeouts) note(in *fuse.ReadIn, err error) {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.recent = append(t.recent, timeout{in.NodeId, in.Offset, in.Offset + uint64(in.Size), time.Now()})
	}
}

func (t *timeouts) isRetry(in *fuse.ReadIn) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent = slices.DeleteFunc(t.recent, func(r timeout) bool { return time.Since(r.at) > kernelRetryWindow })
	return slices.ContainsFunc(t.recent, func(r timeout) bool { return r.node == in.NodeId && r.start <= in.Offset && in.Offset < r.end })
}
