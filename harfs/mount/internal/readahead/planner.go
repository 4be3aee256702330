package readahead

import (
	"context"
	"math/big"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/harmount/harmount/harfs/internal/cursor"
	"github.com/harmount/harmount/harfs/view"
)

// A scan is three misses in a row in depth-first order, forwards or backwards,
// by whichever threads. There are scans of contents, of attributes and of listings.
//
// A scan gets a window of 4 files. The file just before a window is left out as
// a marker, as the kernel does with PG_readahead. Its miss shows that the reader
// has come that far, and orders the next window, which is half of all that the
// scan has had so far. So read-ahead stops when the reader does.
const (
	missesForScan = 3
	firstWindow   = 4
	maxWindow     = 1024
	// A window takes files of up to 1 MiB, and 8 MiB in all.
	maxFileSize    = 1 << 20
	maxWindowBytes = 8 << 20
	// A file that must be decoded to learn its size is taken up to this stored size.
	maxUnsized = 64 << 10
	// In a window of directories, this many entries count as one file.
	entriesPerFile = 4
	// A directory is large if it has more entries than this.
	largeDirectory = 2048
	// A directory is listed if it has no more than this many entries for each that is ordered.
	maxListedPerOrdered = 32
)

// A miss in no order gets a window by the share that has been read of its
// directory, or of the whole view. 10 misses among 1,000 files order 2 more, and
// 100 order 25. So a thin sample loads little, and a shuffled pass misses a few percent.
const (
	minMissesInDirectory, directoryShareFactor = 4, 256
	minMissesInView, viewShareFactor           = 64, 1024
	maxScatteredWindow                         = 32
)

// On its way to a file's contents a reader lists directories and looks the file
// up. So a scan of attributes ends when the file of its last miss is read. A
// listing, and a lookup in no order, count only after this many with no miss for a later need between.
const missesOnTheWay = 4

const (
	// What was loaded longer ago than this may have left the kernel's cache.
	memoryTime = 10 * time.Second
	// These bound the planner's memory.
	rememberedDirectories = 16 << 10
	rememberedScans       = 1024
)

// A planner turns misses of the kernel's cache into batches for the helper.
type planner struct {
	view view.View
	send func(*batch)

	dirs     *simplelru.LRU[view.Node, *directory]
	scans    *simplelru.LRU[miss, scan] // by where each will miss next
	misses   [needs]int                 // of files, since the last pause
	streaks  [needs]int                 // misses since the last for a later need
	lastMiss time.Time
}

// A directory is what the kernel has of one, or has been ordered to load.
type directory struct {
	isListed       bool
	files          [needs]fileSet
	lastConsidered time.Time
}

// A fileSet is the files of a directory for which one need has been met.
type fileSet struct {
	positions     big.Int
	count, misses int
}

func (d *directory) isLoaded(position int, n need) bool {
	return d.files[n].positions.Bit(position) == 1
}

func (d *directory) setLoaded(position int, n need) {
	for i := attributes; i <= n; i++ {
		if set := &d.files[i]; !d.isLoaded(position, i) {
			set.positions.SetBit(&set.positions, position, 1)
			set.count++
		}
	}
}

// A scan is a reader that may be going through the view in order.
type scan struct {
	cursor.Place     // at the end of what has been ordered for it
	misses       int // in a row
	ordered      int
	lastMiss     cursor.Place
}

func newPlanner(v view.View, send func(*batch)) *planner {
	// NewLRU fails only for a size below 1.
	dirs, _ := simplelru.NewLRU[view.Node, *directory](rememberedDirectories, nil)
	scans, _ := simplelru.NewLRU[miss, scan](rememberedScans, nil)
	return &planner{view: v, send: send, dirs: dirs, scans: scans}
}

func (p *planner) directory(node view.Node) *directory {
	dir, isKnown := p.dirs.Get(node)
	if !isKnown || p.lastMiss.Sub(dir.lastConsidered) > memoryTime {
		dir = new(directory)
		p.dirs.Add(node, dir)
	}
	dir.lastConsidered = p.lastMiss
	return dir
}

func (p *planner) observe(ctx context.Context, m miss) {
	if time.Since(p.lastMiss) > memoryTime {
		clear(p.misses[:])
	}
	p.lastMiss = time.Now()
	p.streaks[m.need]++
	clear(p.streaks[:m.need])
	isOnTheWay := m.need != contents && p.streaks[m.need] <= missesOnTheWay
	s, isExpected := p.scans.Peek(m)
	p.scans.Remove(m)
	attr, err := p.view.Attr(ctx, m.node)
	if err != nil {
		return
	}
	isNews := p.record(&attr, m.need)
	switch {
	case m.need == listing && isOnTheWay:
		return
	case m.need == attributes && isExpected && p.directory(s.lastMiss.Dir).isLoaded(s.lastMiss.Position, contents):
		s, isExpected = scan{}, false
	}
	s.lastMiss = cursor.At(&attr, s.Direction)
	if s.ordered > 0 {
		p.advance(ctx, s, m.need)
		return
	}
	if !isNews {
		return
	}
	directions := []cursor.Direction{cursor.Forwards, cursor.Backwards}
	if isExpected {
		directions = []cursor.Direction{s.Direction}
	}
	for _, direction := range directions {
		w := p.newWindow(cursor.At(&attr, direction), m.need)
		if m.need == listing && !w.Enter(ctx, m.node) {
			return
		}
		if s.misses+1 >= missesForScan {
			p.advance(ctx, scan{Place: w.Place, lastMiss: s.lastMiss}, m.need)
			return
		}
		if m.need != listing && !isOnTheWay && direction == directions[0] {
			w.fill(ctx, p.scatteredWindow(&attr, m.need))
		}
		if next := w.findNext(ctx); next != nil {
			p.scans.Add(miss{next.Node, m.need}, scan{Place: w.Place, lastMiss: s.lastMiss, misses: s.misses + 1})
		}
	}
}

// record notes what a reader has asked for, and reports whether that is news.
// It is not if the reader has overtaken the helper, or the file is too large to matter.
func (p *planner) record(attr *view.Attr, n need) bool {
	if attr.Mode.IsDir() {
		dir := p.directory(attr.Node)
		isNews := !dir.isListed
		dir.isListed = true
		return isNews
	}
	dir := p.directory(attr.Parent)
	if !isWorthLoading(attr) || dir.isLoaded(attr.Position, n) {
		return false
	}
	dir.setLoaded(attr.Position, n)
	return true
}

func isWorthLoading(file *view.Attr) bool {
	return file.Mode.IsRegular() && file.Size > 0 && file.Size <= maxFileSize && (!file.Unsized || file.Size <= maxUnsized)
}

// scatteredWindow counts a miss that is no part of a scan so far, and returns how many files to load for it.
func (p *planner) scatteredWindow(file *view.Attr, n need) (size int) {
	set := &p.directory(file.Parent).files[n]
	set.misses++
	p.misses[n]++
	misses := set.misses
	if entries := p.view.PeekList(file.Parent); entries != nil && misses >= minMissesInDirectory {
		size = misses * directoryShareFactor / max(entries.Len(), 1)
	}
	// A view that does not know its bytes, as a tree does not, has not counted its files either.
	if nodes, bytes := p.view.Totals(); bytes > 0 && p.misses[n] >= minMissesInView {
		size = max(size, int(int64(p.misses[n])*viewShareFactor/nodes))
	}
	return min(size, maxScatteredWindow)
}

// advance leaves a marker for a scan, and orders the window after it.
func (p *planner) advance(ctx context.Context, s scan, n need) {
	w := p.newWindow(s.Place, n)
	w.MayWait = true
	marker := w.findNext(ctx)
	if marker == nil {
		return
	}
	node := marker.Node
	w.leaveOut(ctx)
	size := min(max(s.ordered/2, firstWindow), maxWindow)
	w.fill(ctx, size)
	p.scans.Add(miss{node, n}, scan{Place: w.Place, lastMiss: s.lastMiss, ordered: s.ordered + size})
}
