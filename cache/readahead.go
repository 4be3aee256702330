package cache

// Every byte that is fetched before anyone asks for it is paid for with credit.
// Reads that hit the cache or follow on earn credit, so a scan's read-ahead
// grows and lone reads get none. Bytes that leave the cache unread cost a fine,
// so read-ahead that does not suit the reader dies down.
const (
	creditPerByte = 2
	finePerByte   = 8
	creditPerRead = blockSize

	minFetchAhead = 256 << 10
	// Neighbours by name lie on both sides of a member, within its directory's run.
	maxFetchBehind = 1 << 20
)

type account struct {
	credit  int64
	fresh   int64 // earned since read-ahead was last considered
	lastEnd int64
}

func (f *File) earn(start, end int64, isHit bool) {
	var earned int64
	if isHit || start == f.lastEnd {
		earned = creditPerByte*(end-start) + creditPerRead
	} else if f.cache.isLocal() {
		earned = creditPerRead / 8 // or no block would ever be kept
	}
	f.credit = min(f.credit+earned, f.cache.maxCredit())
	f.fresh, f.lastEnd = f.fresh+earned, end
}

// ExpectScan starts read-ahead at its full size, for a file that will be read whole.
func (f *File) ExpectScan() {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	f.credit = f.cache.maxCredit()
}

func (c *Cache) maxCredit() int64 { return max(c.maxReadAhead, c.budget/4) }

func (f *File) chargeForWaste(e *extent) {
	if wasted := int64(len(e.data)) - max(e.used, e.needed); wasted > 0 {
		f.credit = max(f.credit-finePerByte*wasted, -f.cache.maxExtent)
	}
}

// extentAround starts the extent that holds the missing byte at, as much as it
// can of a read that ends at end, and the neighbours that credit pays for.
func (f *File) extentAround(at, end int64) *extent {
	c := f.cache
	start := at - at%blockSize
	if !c.isLocal() && len(f.blocks) == 0 && f.size <= min(minFetchAhead, c.maxExtent) {
		start, end = 0, f.size // a second request would cost more than the whole file
	}
	stop := f.gapEnd(start, min(end, start+c.maxExtent))
	needed := stop - start
	spare := max(0, min(f.credit, c.maxExtent-needed)) / blockSize * blockSize
	if c.isLocal() { // where even the rest of a block is worth weighing
		f.credit, spare = f.credit-needed, 0
	}
	for lowest := max(0, start-min(spare/2, maxFetchBehind)); start-blockSize >= lowest && f.blocks[start/blockSize-1] == nil; {
		start -= blockSize
	}
	stop = f.gapEnd(stop, start+needed+spare)
	f.credit -= stop - start - needed
	e := f.newExtent(start, stop)
	e.needed = needed
	return e
}

// gapEnd returns where the missing blocks from start end, or the first block
// boundary at or past limit.
func (f *File) gapEnd(start, limit int64) int64 {
	for start < min(limit, f.size) && f.blocks[start/blockSize] == nil {
		start += blockSize
	}
	return start
}

// readAhead fetches the next gaps after from, in pieces that grow with their distance.
func (f *File) readAhead(from int64) {
	c := f.cache
	if c.isLocal() || f.fresh < minFetchAhead {
		return
	}
	f.fresh = 0
	for at := from - from%blockSize; at < min(f.size, from+c.maxReadAhead) && c.ahead < maxFetchesAhead; {
		e := f.blocks[at/blockSize]
		if e == nil {
			if f.credit < min(c.maxExtent, max(minFetchAhead, (at-from)/2)) {
				return
			}
			e = f.newExtent(at, f.gapEnd(at, at+min(c.maxExtent, f.credit)))
			f.credit -= int64(len(e.data))
			f.fetchAhead(e)
		}
		at = e.end()
	}
}

func (f *File) fetchAhead(e *extent) {
	c := f.cache
	c.ahead++
	go func() {
		e.fill()
		c.mu.Lock()
		c.ahead--
		c.mu.Unlock()
	}()
}
