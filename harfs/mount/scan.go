package mount

import (
	"math/big"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/harmount/harmount/harfs/view"
)

const (
	// Reading files in listing order is a scan from the third on. The window
	// then doubles with each read that comes where the last push ended.
	firstWindow        = 4
	minPipelinedWindow = 16
	maxWindow          = 256

	// A thread that has scanned is trusted to scan this many more directories,
	// since those that fit in one window give no sign of it.
	trustedDirectories = 32
	trustedWindow      = 64

	// Reads in any other order count once there are this many in a directory.
	minScatteredReads = 4

	// Listing a directory pays once this many of its files, and this share, were read.
	minReadsForListing = 8
	entriesPerRead     = 32

	// This many reads in a row of files that were cached mean that the kernel
	// has dropped them.
	maxRepeatedReads = 8

	rememberedDirectories = 4096
	rememberedThreads     = 256
	maxRunsPerDirectory   = 64
)

// A scanDetector decides how many siblings should follow a file into the
// kernel's cache. It sees only the reads that miss that cache.
type scanDetector struct {
	dirs  *simplelru.LRU[view.Node, *dirScan]
	trust *simplelru.LRU[uint32, int] // directories left, by thread
}

type dirScan struct {
	node     view.Node
	cached   big.Int      // a bit for each position that was read or pushed
	expected map[int]step // by the position where a reader would come next
	reads    int
	repeats  int
	span     int // past the highest position read

	// Until a scan has listed it to the end: the first step, and how many files the first reply had.
	opening     *step
	firstListed int

	// The kernel knows no file that it has not listed, or has listed without a size.
	unlisted, unsized bool
	listingTried      bool
}

// A step is what to do about one read.
type step struct {
	window     int // files to push now
	nextWindow int // and if the next read follows on
	inOrder    bool
	begun      *batch // these files, if they are under way already
}

func newScanDetector() scanDetector {
	// NewLRU fails only for a size below 1.
	dirs, _ := simplelru.NewLRU[view.Node, *dirScan](rememberedDirectories, nil)
	trust, _ := simplelru.NewLRU[uint32, int](rememberedThreads, nil)
	return scanDetector{dirs, trust}
}

func (d *scanDetector) forgetAndTrack(node view.Node) *dirScan {
	dir := &dirScan{node: node, expected: map[int]step{}}
	d.dirs.Add(node, dir)
	return dir
}

// observeRead records a read of a file's start.
func (d *scanDetector) observeRead(file *view.Attr, thread uint32) (*dirScan, step) {
	dir, known := d.dirs.Get(file.Parent)
	if known && dir.isCached(file.Position) {
		if dir.repeats++; dir.repeats < maxRepeatedReads {
			return nil, step{}
		}
		known = false
	}
	if !known {
		dir = d.forgetAndTrack(file.Parent)
	}
	dir.setCached(file.Position)
	dir.reads, dir.repeats, dir.span = dir.reads+1, 0, max(dir.span, file.Position+1)

	if s, isExpected := dir.expected[file.Position]; isExpected {
		delete(dir.expected, file.Position)
		if s.window > 0 && !dir.unlisted {
			d.trust.Add(thread, trustedDirectories)
		}
		s.nextWindow = min(max(2*s.window, firstWindow), maxWindow)
		return dir, s
	}
	if !known && d.spendTrust(thread) {
		return dir, trustedStep
	}
	if dir.reads < minScatteredReads {
		return dir, step{}
	}
	// In step with the share of the directory that was asked for: a full pass in
	// random order misses a tenth of its files, and a thin sample pushes little.
	window := min(dir.reads*maxWindow/dir.span, 4*dir.reads, maxWindow)
	return dir, step{window: window, nextWindow: window}
}

// observeListing returns the directory if this listing is the start of its scan.
func (d *scanDetector) observeListing(node view.Node, thread uint32) *dirScan {
	dir, known := d.dirs.Peek(node)
	if !known && d.spendTrust(thread) {
		dir, known = d.forgetAndTrack(node), true
		dir.opening = new(trustedStep)
	}
	if !known || dir.opening == nil {
		return nil
	}
	return dir
}

var trustedStep = step{window: trustedWindow, nextWindow: trustedWindow, inOrder: true}

func (d *scanDetector) spendTrust(thread uint32) bool {
	left, _ := d.trust.Peek(thread)
	if left > 0 {
		d.trust.Add(thread, left-1)
	}
	return left > 0
}

func (d *dirScan) expect(position int, s step) {
	if len(d.expected) == maxRunsPerDirectory {
		clear(d.expected) // most are guesses, and a real run starts again
	}
	d.expected[position] = s
}

func (d *dirScan) isReadByName() bool {
	return (d.unlisted || d.unsized) && !d.listingTried && d.reads >= minReadsForListing
}

func (d *dirScan) isCached(position int) bool { return d.cached.Bit(position) == 1 }

func (d *dirScan) setCached(position int) { d.cached.SetBit(&d.cached, position, 1) }
