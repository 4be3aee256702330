// Package cache turns many small reads of a file into few large ones. It keeps
// pieces of files under one byte budget, fetches each once however many wait for
// it, and reads ahead in step with how much of that gets used.
package cache

import (
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	blockSize = 32 << 10

	// MinSize is the least budget that leaves room to read ahead.
	MinSize = 1 << 20

	localSize      = 4 << 20
	localMaxExtent = 2 * blockSize

	remoteMaxExtent    = 8 << 20
	remoteMaxReadAhead = 64 << 20
	maxFetchesAhead    = 4
)

// A Cache is shared by any number of files. It is safe for concurrent use.
type Cache struct {
	budget       int64
	maxExtent    int64
	maxReadAhead int64 // 0 for local files
	patience     time.Duration

	mu      sync.Mutex
	extents *simplelru.LRU[*extent, struct{}]
	held    int64
	ahead   int // fetches under way that nobody has asked for

	hits, misses, fetched atomic.Int64
}

// Stats count what a Cache has done.
type Stats struct {
	Hits, Misses int64 // reads
	Fetched      int64 // bytes asked of the files
}

// New returns a cache of size bytes for remote files. A reader waits for a
// shared fetch until that is as old as patience, and then fetches its own bytes.
func New(size int64, patience time.Duration) *Cache {
	size = max(size, MinSize)
	c := newCache(size, min(remoteMaxExtent, int64(1)<<(bits.Len64(uint64(size/32))-1)))
	c.maxReadAhead, c.patience = min(remoteMaxReadAhead, size/4), patience
	return c
}

// NewLocal returns a cache for files that the kernel already caches and reads
// ahead. It is small, and only saves system calls on neighbouring small reads.
func NewLocal() *Cache { return newCache(localSize, localMaxExtent) }

func newCache(size, maxExtent int64) *Cache {
	extents, _ := simplelru.NewLRU[*extent, struct{}](math.MaxInt, nil) // fails only for a size below 1
	return &Cache{budget: size, maxExtent: maxExtent, extents: extents}
}

func (c *Cache) isLocal() bool { return c.maxReadAhead == 0 }

// Stats returns the counts so far.
func (c *Cache) Stats() Stats { return Stats{c.hits.Load(), c.misses.Load(), c.fetched.Load()} }

// An extent is a run of blocks that one fetch fills.
type extent struct {
	file    *File
	off     int64
	data    []byte
	started time.Time
	done    chan struct{}
	err     error
	holders atomic.Int32 // the cache, the fetch and each reader

	needed   int64 // bytes that a reader was waiting for when it began
	used     int64
	streamed int64 // the part of used that went to large reads
}

func (e *extent) end() int64 { return e.off + int64(len(e.data)) }

func (c *Cache) add(e *extent) {
	for c.held += int64(cap(e.data)); c.held > c.budget; {
		oldest, _, _ := c.extents.GetOldest()
		oldest.file.chargeForWaste(oldest)
		c.remove(oldest)
	}
	c.extents.Add(e, struct{}{})
	for off := e.off; off < e.end(); off += blockSize {
		e.file.blocks[off/blockSize] = e
	}
}

func (c *Cache) remove(e *extent) {
	if !c.extents.Remove(e) {
		return
	}
	c.held -= int64(cap(e.data))
	for off := e.off; off < e.end(); off += blockSize {
		delete(e.file.blocks, off/blockSize)
	}
	e.release()
}

// Buffers come in powers of two. Readers copy out of them, so they can be used
// again, which spares the cost of fresh memory.
var buffers [64]sync.Pool

func newBuffer(size int64) []byte {
	class := bits.Len64(uint64(size - 1))
	if buffer, ok := buffers[class].Get().(*[]byte); ok {
		return (*buffer)[:size]
	}
	return make([]byte, size, 1<<class)
}

func (e *extent) release() {
	if e.holders.Add(-1) == 0 {
		buffers[bits.Len(uint(cap(e.data)-1))].Put(new(e.data))
	}
}
