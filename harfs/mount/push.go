package mount

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/harfs/view"
)

const (
	maxPushedFileSize = 1 << 20
	maxBatchBytes     = 4 << 20
	maxBatchSpan      = 4 * maxWindow // entries looked at
	// Together these stay below the kernel's least limit on background
	// requests, so a READ that a store waits for always gets through.
	maxHeldReads   = 4
	maxParkedReads = 4

	filesPerWorker = 16
	maxPushWorkers = 4
)

// A pusher spares a scan one READ a file, by storing the files that come next
// in the kernel's page cache.
//
// The file before a batch is left out as a tripwire. Its READ tells us that the
// scan has come that far, and is held until the batch is done. A reader who
// comes for a file in a batch takes that file out and is held too. No file with
// a held READ is ever pushed, since that store would wait for the READ.
type pusher struct {
	view   view.View
	server *fuse.Server

	mu      sync.Mutex
	scans   scanDetector
	held    map[view.Node]bool
	queued  map[view.Node]*push
	rescuer *rescuer
	parked  atomic.Int32

	bytesPushed atomic.Int64
}

type batch struct {
	dir      *dirScan
	files    []push
	next     int // the position where a scan will read next, or noPosition
	unbegun  atomic.Int32
	unended  atomic.Int32
	refused  atomic.Bool // the kernel has not listed these files
	finished chan struct{}
}

type push struct {
	batch    *batch
	node     view.Node
	position int
	size     int
	taken    atomic.Bool // by a worker or by a reader
	missed   bool
}

const noPosition = -1

var pushBuffers = sync.Pool{New: func() any { return new([maxPushedFileSize]byte) }}

func newPusher(v view.View, r *rescuer) *pusher {
	return &pusher{view: v, rescuer: r, scans: newScanDetector(), held: map[view.Node]bool{}, queued: map[view.Node]*push{}}
}

func isPushable(attr *view.Attr) bool {
	return attr.Mode.IsRegular() && attr.Size > 0 && attr.Size <= maxPushedFileSize
}

// afterRead is called while a READ of a file's start is still unanswered.
func (p *pusher) afterRead(in *fuse.InHeader) {
	node := view.Node(in.NodeId)
	file, err := p.view.Attr(node)
	if err != nil || !isPushable(&file) {
		return
	}
	p.mu.Lock()
	if queued := p.queued[node]; queued != nil {
		p.mu.Unlock()
		p.park(queued)
		return
	}
	defer p.mu.Unlock()
	if p.held[node] || len(p.held) >= maxHeldReads {
		return
	}
	if dir, s := p.scans.observeRead(&file, in.Pid); dir != nil && (s.window == 0 || p.rescuer.covers(in.Unique)) {
		p.held[node] = true
		p.advance(dir, file.Position+1, s)
		delete(p.held, node)
	}
}

// afterListing is called while the request for a piece of a listing is still unanswered.
func (p *pusher) afterListing(in *fuse.ReadIn, pushable int, isEnd bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	dir := p.scans.observeListing(view.Node(in.NodeId), in.Pid)
	if dir == nil || !p.rescuer.covers(in.Unique) {
		return
	}
	switch first := dir.opening; {
	case isEnd:
		dir.opening = nil
		p.advance(dir, 0, *first)
	case in.Offset == 0:
		dir.firstListed = pushable
	case first.begun == nil && dir.firstListed > 0: // the kernel now knows the files of the first reply
		first.begun = p.plan(dir, 0, min(dir.firstListed, trustedWindow))
		go p.work(first.begun)
	}
}

// wantsListing reports, once, that a listing of a directory would pay. The kernel takes no page for a file it does not know.
func (p *pusher) wantsListing(node view.Node) bool {
	p.mu.Lock()
	dir, known := p.scans.dirs.Peek(node)
	if !known || !dir.isReadByName() {
		p.mu.Unlock()
		return false
	}
	affordable := dir.reads * entriesPerRead
	p.mu.Unlock()

	isSmall := true
	_ = p.view.List(node, affordable, func(*view.Attr) bool { isSmall = false; return false })
	p.mu.Lock()
	defer p.mu.Unlock()
	dir.listingTried = isSmall
	return isSmall
}

// isScanning reports whether a listing will be followed by reads of its files.
func (p *pusher) isScanning(node view.Node, thread uint32) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	dir, known := p.scans.dirs.Peek(node)
	trust, _ := p.scans.trust.Peek(thread)
	return trust > 0 || known && dir.listingTried
}

func (p *pusher) park(queued *push) {
	if p.parked.Add(1) <= maxParkedReads && queued.taken.CompareAndSwap(false, true) {
		<-queued.batch.finished
	}
	p.parked.Add(-1)
}

// advance sees the files from a position into the cache. For a reader that keeps
// to listing order it then starts on those past the next tripwire. It lets go
// of the mutex while it waits.
func (p *pusher) advance(dir *dirScan, from int, s step) {
	b := s.begun
	if b == nil {
		b = p.plan(dir, from, s.window)
	}
	if len(b.files) > 0 {
		p.mu.Unlock()
		p.finish(b)
		p.mu.Lock()
	}
	if b.next == noPosition {
		return
	}
	following := step{window: s.nextWindow, inOrder: true}
	if s.inOrder && s.window >= minPipelinedWindow && !b.refused.Load() {
		following.begun = p.plan(dir, b.next+1, s.nextWindow)
		go p.work(following.begun)
	}
	dir.expect(b.next, following)
}

// plan queues up to window files. It lets go of the mutex between them, as a listing can wait for storage.
func (p *pusher) plan(dir *dirScan, from, window int) *batch {
	b := &batch{dir: dir, files: make([]push, 0, window), next: noPosition, finished: make(chan struct{})}
	bytes := 0
	p.mu.Unlock()
	defer p.mu.Lock()
	_ = p.view.List(dir.node, from, func(attr *view.Attr) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !isPushable(attr) || dir.isCached(attr.Position) || p.held[attr.Node] || p.queued[attr.Node] != nil {
			return attr.Position < from+maxBatchSpan
		}
		if bytes += int(attr.Size); len(b.files) == window || bytes > maxBatchBytes {
			b.next = attr.Position
			return false
		}
		dir.unsized = dir.unsized || attr.Unsized // its Peek will miss
		b.files = append(b.files, push{batch: b, node: attr.Node, position: attr.Position, size: int(attr.Size)})
		p.queued[attr.Node] = &b.files[len(b.files)-1]
		return true
	})
	b.unbegun.Store(int32(len(b.files)))
	b.unended.Store(int32(len(b.files)))
	return b
}

// finish uses several cores, as the reader's own is idle meanwhile.
func (p *pusher) finish(b *batch) {
	if b.unbegun.Load() == b.unended.Load() { // no worker is on it yet
		for range min(int(b.unbegun.Load())/filesPerWorker, runtime.GOMAXPROCS(0)-1, maxPushWorkers-1) {
			go p.work(b)
		}
	}
	p.work(b)
	<-b.finished
}

func (p *pusher) work(b *batch) {
	buffer := pushBuffers.Get().(*[maxPushedFileSize]byte)
	defer pushBuffers.Put(buffer)
	for i := b.unbegun.Add(-1); i >= 0; i = b.unbegun.Add(-1) {
		file := &b.files[i]
		data := buffer[:file.size]
		file.missed = b.refused.Load() || !p.view.Peek(file.node, data)
		if !file.missed && file.taken.CompareAndSwap(false, true) {
			if file.missed = !p.server.InodeNotifyStoreCache(uint64(file.node), 0, data).Ok(); file.missed {
				b.refused.Store(true)
			} else {
				p.bytesPushed.Add(int64(len(data)))
			}
		}
		if b.unended.Add(-1) == 0 {
			p.settle(b)
		}
	}
}

func (p *pusher) settle(b *batch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := len(b.files) - 1; i >= 0; i-- {
		file := &b.files[i]
		delete(p.queued, file.node)
		if file.missed {
			b.next = file.position
		} else {
			b.dir.setCached(file.position)
		}
	}
	b.dir.unlisted = b.refused.Load()
	close(b.finished)
}

func (p *pusher) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rescuer.stop()
}
