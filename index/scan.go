package index

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"runtime"
	"slices"
	"sync"
)

const chunkSize = 256 << 10

// A tally sums up the lines of a scan.
type tally struct {
	lines           int
	end             int64 // just past the last line that is not blank
	carriageReturns int64
	// balance adds a hash for each child that a directory names and takes one
	// off for each line. It ends at zero when the two sets are the same, which
	// spares keeping every name twice.
	balance uint64
}

// A chunk is a run of whole lines, parsed on a goroutine of its own.
type chunk struct {
	text   []byte
	start  int64
	parsed sync.WaitGroup

	lines []line
	names []string
	tally tally
	err   error // ends the scan after lines
}

var (
	chunks            = sync.Pool{New: func() any { return new(chunk) }}
	dirSeed, nameSeed = maphash.MakeSeed(), maphash.MakeSeed()
)

// scan parses the lines of r on all cores, and visits them in order on the caller's.
func scan(r *io.SectionReader, version int, visit func(*line) error) (tally, error) {
	queue := make(chan *chunk, min(runtime.GOMAXPROCS(0), 8))
	stop := make(chan struct{})
	go split(r, version, queue, stop)
	defer func() {
		close(stop)
		for range queue { // r must be idle before the caller closes it
		}
	}()

	var total tally
	for c := range queue {
		c.parsed.Wait()
		for i := range c.lines {
			l := &c.lines[i]
			l.number += total.lines
			if err := visit(l); err != nil {
				return total, &FormatError{IndexFile, l.number, err}
			}
		}
		if c.err != nil {
			if bad, ok := errors.AsType[*FormatError](c.err); ok {
				bad.Line += total.lines
			}
			return total, c.err
		}
		total.lines += c.tally.lines
		total.end = max(total.end, c.tally.end)
		total.carriageReturns += c.tally.carriageReturns
		total.balance += c.tally.balance
		if cap(c.text) <= 2*chunkSize {
			chunks.Put(c)
		}
	}
	return total, nil
}

func split(r *io.SectionReader, version int, queue chan<- *chunk, stop <-chan struct{}) {
	defer close(queue)
	var carry []byte
	for start, failed := int64(0), false; start < r.Size() && !failed; {
		c := chunks.Get().(*chunk)
		*c = chunk{text: append(c.text[:0], carry...), start: start, lines: c.lines[:0], names: c.names[:0]}
		var rest []byte
		rest, c.err = c.fill(r)
		carry = append(carry[:0], rest...)
		start += int64(len(c.text))
		if failed = c.err != nil; !failed {
			c.parsed.Go(func() { c.parse(version) })
		}
		select {
		case queue <- c:
		case <-stop:
			return
		}
	}
}

// fill reads until c holds at least one whole line, and returns what it read
// past the last.
func (c *chunk) fill(r *io.SectionReader) (rest []byte, err error) {
	for {
		have := len(c.text)
		left := r.Size() - c.start - int64(have)
		step := int(min(left, chunkSize))
		if cap(c.text) < have+step {
			c.text = slices.Grow(c.text, int(min(left, int64(max(step, have)))))
		}
		c.text = c.text[:have+step]
		if n, err := r.ReadAt(c.text[have:], c.start+int64(have)); n < step {
			return nil, err
		}
		if first := bytes.IndexByte(c.text[have:], '\n'); have+max(first, 0) > MaxLineLength {
			return nil, &FormatError{IndexFile, 1, limitf("longer than %d bytes, which is the limit", MaxLineLength)}
		}
		if int64(step) == left {
			return nil, nil
		}
		if last := bytes.LastIndexByte(c.text[have:], '\n'); last >= 0 {
			c.text, rest = c.text[:have+last+1], c.text[have+last+1:]
			return rest, nil
		}
		if !bytes.Contains(c.text[:chunkSize], []byte(" dir ")) {
			return nil, &FormatError{IndexFile, 1, errors.New("far too long for a file, and not a directory")}
		}
	}
}

func (c *chunk) parse(version int) {
	next := c.start
	for text := range bytes.Lines(c.text) {
		start := next
		next += int64(len(text))
		c.tally.lines++
		if text[len(text)-1] == '\n' {
			text = text[:len(text)-1]
		}
		if len(text) > 0 && text[len(text)-1] == '\r' {
			text = text[:len(text)-1]
			c.tally.carriageReturns++
		}
		if len(text) == 0 {
			continue
		}
		c.tally.end = start + int64(len(text))
		c.lines = append(c.lines, line{number: c.tally.lines, start: start})
		l := &c.lines[len(c.lines)-1]
		if err := l.parse(text, version, &c.names); err != nil {
			c.lines, c.err = c.lines[:len(c.lines)-1], &FormatError{IndexFile, l.number, err}
			return
		}
		c.tally.balance += l.balance()
	}
}

func (l *line) balance() (sum uint64) {
	for _, name := range l.children {
		sum += maphash.String(nameSeed, name)
	}
	if sum != 0 {
		sum *= maphash.String(dirSeed, l.path) | 1
	}
	if l.path != "" {
		dir, name := splitPath(l.path)
		sum -= (maphash.String(dirSeed, dir) | 1) * maphash.String(nameSeed, name)
	}
	return sum
}
