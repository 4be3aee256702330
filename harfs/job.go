package harfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
)

const (
	copyBufferSize = 1 << 20
	filesPerBatch  = 256
	remoteWorkers  = 16
)

type copyBuffer [copyBufferSize]byte

// Observer follows long work. Either function may be nil, and neither is called concurrently with itself.
type Observer struct {
	// Problem is told of each member that fails, while the work goes on.
	Problem func(error)
	// Progress is told how many of the bytes are done.
	Progress func(done, total int64)
}

// Problems is the error of work that ran to its end but reported this many problems.
type Problems int

func (p Problems) Error() string {
	if p == 1 {
		return "1 problem"
	}
	return fmt.Sprintf("%d problems", int(p))
}

// A job counts for an Observer.
type job struct {
	observer Observer
	mu       sync.Mutex
	problems Problems
	done     int64
	total    int64
}

func (j *job) problem(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.problems++; j.observer.Problem != nil {
		j.observer.Problem(err)
	}
}

// memberFailed reports err, unless it is one that every further member would
// meet too, which it returns.
func (j *job) memberFailed(name string, err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	if err != nil {
		j.problem(fmt.Errorf("%s: %w", name, err))
	}
	return nil
}

func (j *job) advance(bytes int) {
	if j.observer.Progress != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.done += int64(bytes)
		j.observer.Progress(j.done, j.total)
	}
}

func (j *job) result() error {
	if j.problems > 0 {
		return j.problems
	}
	return nil
}

func workersFor(s store.Store) int {
	if store.IsLocal(s) {
		return min(runtime.GOMAXPROCS(0), remoteWorkers)
	}
	return remoteWorkers
}

// batches cuts the files of each directory into runs, and orders all by where
// they lie, so that the parts are read from start to end.
func (a *Archive) batches(filesByDir map[view.Node][]view.Node) (batches [][]view.Node) {
	for _, files := range filesByDir {
		slices.SortFunc(files, a.inPartOrder)
		batches = slices.AppendSeq(batches, slices.Chunk(files, filesPerBatch))
	}
	slices.SortFunc(batches, func(x, y []view.Node) int { return a.inPartOrder(x[0], y[0]) })
	return batches
}

// inPartOrder compares two files by where their bytes lie.
func (a *Archive) inPartOrder(x, y view.Node) int {
	m, n := a.index.Node(a.members.id(x)), a.index.Node(a.members.id(y))
	return cmp.Or(cmp.Compare(m.Part, n.Part), cmp.Compare(m.Offset, n.Offset))
}

// stream passes a file to use, one buffer at a time.
func (j *job) stream(ctx context.Context, v view.View, file *view.Attr, buffer []byte, use func(p []byte, off int64) error) error {
	for off := int64(0); off < file.Size && ctx.Err() == nil; {
		n, err := v.Read(file.Node, buffer, off)
		if err != nil {
			return err
		}
		if err := use(buffer[:n], off); err != nil {
			return err
		}
		off += int64(n)
		j.advance(n)
	}
	return ctx.Err()
}
