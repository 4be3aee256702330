// Package readahead loads small files and directories into the kernel's caches
// ahead of a scan, which spares the reader a round trip for each.
//
// The cheapest way is to store the pages unasked, but a store waits for any READ
// of the same page, beyond the reach of kill -9. So the mount stores only into a
// file that no reader can have opened. Listings give small files by name alone.
// When a scan is seen, a helper lists the next files in a way that makes their
// inodes and leaves their names expired. The mount stores them, and only then
// reveals them. A file that was revealed earlier is read by the helper instead.
//
// The helper is a process because a thread that waits on its own mount cannot be killed.
package readahead

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"github.com/harmount/harmount/harfs/view"
)

const (
	// MaxWait is the longest that read-ahead waits for the view.
	MaxWait = time.Second
	// The helper is ended when it has sent no request, and no reader has missed, for
	// this long. Until then its copy of the mount would outlive an unmount.
	idleTime = 200 * time.Millisecond
)

// A need is what a reader wants of a node. A scan for one need also meets those before it.
type need int

const (
	listing    need = iota // of a directory
	attributes             // of a file
	contents               // of a file
	needs                  // counts them
)

// A miss is something that a reader has had to ask the mount for.
type miss struct {
	node view.Node
	need need
}

// A Mount is what a ReadAhead works on.
type Mount struct {
	View   view.View
	Dir    string
	Device uint64
	// Store puts a whole file into the kernel's cache. It is nil if this kernel cannot do that safely.
	Store func(file view.Node, data []byte) error
	// ListsInParallel is false before Linux 4.7, where a listing or a lookup keeps all others out of its directory.
	ListsInParallel bool
	Warn            func(error)
}

// A ReadAhead follows the readers of one mount.
type ReadAhead struct {
	mount   Mount
	misses  chan miss
	batches *batches
	// A reader may have these files open, as the kernel has had a name for them that it may use.
	revealed nodeSet
	// The kernel may have these directories' listings in its cache.
	listed nodeSet

	threads atomic.Pointer[[]uint32] // the latest helper's, whose last READs may come after its end
	isBusy  atomic.Bool              // the helper has sent a request since the last look
	canHelp atomic.Bool              // a helper runs, or is likely to start

	planner      *planner
	helper       *process
	failedStarts int // in a row
	lastStart    time.Time
}

// New returns a ReadAhead that does nothing until it is Run.
func New(m Mount) *ReadAhead {
	r := &ReadAhead{mount: m, misses: make(chan miss, 1024), batches: newBatches()}
	r.threads.Store(new([]uint32))
	r.planner = newPlanner(m.View, r.send)
	return r
}

// IsFromHelper reports whether a request comes from the helper, going by its thread.
func (r *ReadAhead) IsFromHelper(thread uint32) bool {
	isHelper := slices.Contains(*r.threads.Load(), thread)
	if isHelper {
		r.isBusy.Store(true)
	}
	return isHelper
}

// FileFound must be called before a LOOKUP of a file is answered.
func (r *ReadAhead) FileFound(ctx context.Context, file view.Node) {
	if !r.revealed.add(file, nil) {
		return
	}
	r.note(miss{file, attributes})
	// If the helper has been given the file, it may be waiting for this very LOOKUP.
	if j := r.batches.with(file); j.mark(taken)&staged == 0 && r.mount.ListsInParallel {
		r.batches.await(ctx, file)
	}
}

// FileRead notes that a reader has asked for the start of a file.
func (r *ReadAhead) FileRead(ctx context.Context, file view.Node) {
	r.note(miss{file, contents})
	r.batches.with(file).mark(taken)
	r.batches.await(ctx, file)
}

// DirectoryListed notes that a reader has asked for the start of a listing.
func (r *ReadAhead) DirectoryListed(ctx context.Context, dir view.Node) {
	r.note(miss{dir, listing})
	if r.mount.ListsInParallel {
		r.batches.await(ctx, dir)
	}
	r.listed.add(dir, nil)
}

// HelperListed notes that the helper has come to the end of a listing.
func (r *ReadAhead) HelperListed(dir view.Node) {
	r.listed.add(dir, nil)
	if b := r.batches.with(dir).batch; b != nil && b.endsWithListing() {
		r.batches.end(b)
	}
}

func (r *ReadAhead) note(m miss) {
	select {
	case r.misses <- m:
	default:
	}
}

// Run does the work, until ctx ends.
func (r *ReadAhead) Run(ctx context.Context) {
	r.canHelp.Store(true)
	defer r.stopHelper()
	idle := time.NewTimer(idleTime)
	for {
		select {
		case <-ctx.Done():
			return
		case <-idle.C:
			if r.isBusy.Swap(false) {
				idle.Reset(idleTime)
			} else {
				r.stopHelper()
				r.threads.Store(new([]uint32)) // readers may get these numbers next
			}
		case m := <-r.misses:
			planning, cancel := context.WithTimeout(ctx, MaxWait)
			r.planner.observe(planning, m)
			cancel()
			idle.Reset(idleTime)
		}
	}
}

// A failure to start may be a stray signal or a passing lack of memory, so the
// attempts never end. After the first few there is one a second, and a warning after a minute.
const (
	quickStarts        = 5
	startsUntilWarning = quickStarts + 60
)

func (r *ReadAhead) send(b *batch) {
	if r.helper == nil && (r.failedStarts < quickStarts || time.Since(r.lastStart) > time.Second) {
		r.start()
	}
	if r.helper == nil {
		return
	}
	o := order{Device: r.mount.Device, List: b.list, DropListing: b.inLargeDir}
	b.isFirstListing = b.list && !r.listed.contains(b.dir)
	if b.isFirstListing || len(b.files) > 0 {
		r.batches.add(b)
		o.Offset = b.firstOffset()
	}
	if r.helper.send(o, path.Join(r.mount.Dir, r.mount.View.Path(b.dir))) != nil {
		r.stopHelper() // the next batch starts another
	}
}

func (r *ReadAhead) start() {
	r.lastStart = time.Now()
	helper, err := startHelper()
	r.canHelp.Store(err == nil)
	if err == nil {
		r.helper, r.failedStarts = helper, 0
		r.threads.Store(&helper.threads)
		return
	}
	r.failedStarts++
	if r.failedStarts == startsUntilWarning {
		r.mount.Warn(fmt.Errorf("scans will be slower, as the %s process does not start: %w", helperName, err))
	}
}

func (r *ReadAhead) stopHelper() {
	if r.helper != nil {
		r.helper.stop()
		r.helper = nil
		r.batches.dropAll()
	}
}
