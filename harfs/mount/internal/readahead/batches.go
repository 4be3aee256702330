package readahead

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/harmount/harmount/harfs/view"
)

// batches holds those that the helper has yet to finish.
type batches struct {
	mu       sync.Mutex
	last     uint32
	isStuck  bool // no batch has ended since a reader gave up waiting
	byNumber *simplelru.LRU[uint32, *batch]
	byNode   map[view.Node]job // for each file, and for a directory that is to be listed
}

// A job is a batch's work on one node. That for a file is at this index in the batch.
type job struct {
	*batch
	index int
}

// What has happened to a file of a batch.
const (
	staged uint32 = 1 << iota // the helper has been given its inode
	stored
	// A reader has come for it. That request may wait for the helper, so the helper must leave the file alone.
	taken
)

// mark adds to what has happened to the file, and returns what had before.
func (j job) mark(event uint32) uint32 {
	if j.batch == nil {
		return 0
	}
	return j.events[j.index].Or(event)
}

func (j job) has(events uint32) bool { return j.batch != nil && j.events[j.index].Load()&events != 0 }

// stage reports whether the helper may be given the file's inode.
func (j job) stage() bool { return j.mark(staged)&taken == 0 }

// The helper drops a batch whose directory it cannot open, so old ones are pushed out.
const maxBatches = 1024

func newBatches() *batches {
	all := &batches{byNode: map[view.Node]job{}}
	// NewLRU fails only for a size below 1.
	all.byNumber, _ = simplelru.NewLRU(maxBatches, func(_ uint32, b *batch) {
		for i := range b.files {
			delete(all.byNode, b.files[i].Node)
		}
		if b.list {
			delete(all.byNode, b.dir)
		}
		close(b.done)
	})
	return all
}

func (all *batches) add(b *batch) {
	// In the order of their bytes, neighbours share reads of the part.
	if b.need == contents {
		slices.SortFunc(b.files, func(a, b view.Attr) int { return cmp.Or(cmp.Compare(a.Part, b.Part), cmp.Compare(a.Offset, b.Offset)) })
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.last++
	b.number, b.done = all.last, make(chan struct{})
	all.byNumber.Add(b.number, b)
	for i := range b.files {
		all.byNode[b.files[i].Node] = job{b, i}
	}
	if b.list {
		all.byNode[b.dir] = job{batch: b}
	}
}

func (all *batches) find(number uint32) *batch {
	all.mu.Lock()
	defer all.mu.Unlock()
	b, _ := all.byNumber.Peek(number)
	return b
}

func (all *batches) with(node view.Node) job {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byNode[node]
}

func (all *batches) end(b *batch) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byNumber.Remove(b.number)
	all.isStuck = false
}

func (all *batches) dropAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byNumber.Purge()
}

// A reader who has caught up with the helper would go on at two round trips for
// each file, and slow the helper down too. So it waits for the batch that it has
// run into, and for a few more to give the helper a lead.
const (
	patience    = 20 * time.Millisecond
	leadFiles   = 256
	leadBatches = 16
)

func (all *batches) await(ctx context.Context, node view.Node) {
	awaited := all.from(node)
	if len(awaited) == 0 {
		return
	}
	deadline := time.After(patience)
	for _, b := range slices.Backward(awaited) {
		select {
		case <-b.done:
		case <-ctx.Done():
			return
		case <-deadline:
			all.giveUpOn(awaited)
			return
		}
	}
}

// from returns the batch that has a node, and those that make up the lead after it, as far as they are worth waiting for.
func (all *batches) from(node view.Node) (run []*batch) {
	all.mu.Lock()
	defer all.mu.Unlock()
	b := all.byNode[node].batch
	for files := 0; b != nil && !b.isLate && !all.isStuck && files < leadFiles && len(run) < leadBatches; {
		run, files = append(run, b), files+len(b.files)
		b, _ = all.byNumber.Peek(b.number + 1)
	}
	return run
}

func (all *batches) giveUpOn(late []*batch) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.isStuck = true
	for _, b := range late {
		b.isLate = true
	}
}
