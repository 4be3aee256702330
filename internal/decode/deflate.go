package decode

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

const (
	gzipMagic = "\x1f\x8b"
	// inflateFootprint is DEFLATE's window of 32 KiB, its tables and a buffer.
	inflateFootprint = 52 << 10
)

var (
	gzipCodec  = &codec{open: openGzip, footprint: inflateFootprint}
	zlibCodec  = &codec{open: openZlib, footprint: inflateFootprint}
	flateCodec = &codec{open: openFlate, footprint: inflateFootprint}
)

// isZlib checks the two bytes that zlib has in place of a signature: the method, no dictionary, and a check.
func isZlib(head []byte) bool {
	return len(head) >= 2 && head[0]&0x8f == 8 && head[1]&0x20 == 0 && (int(head[0])<<8|int(head[1]))%31 == 0 &&
		(head[0] == 0x78 || !isText(head))
}

// An inflater reads one stream of gzip, zlib or bare DEFLATE. The library is a
// third faster on a bufio.Reader, so this reads through one, and gives the input
// back what that has taken beyond the stream's end.
type inflater struct {
	stream   io.Reader
	buffered bufio.Reader
	source   lender
}

// A lender remembers where the last bytes that it gave out came from.
type lender struct {
	in   *input
	lent []byte
}

func (l *lender) Read(p []byte) (int, error) {
	l.in.peek(1)
	l.lent = l.in.unread
	return l.in.Read(p)
}

// inflating makes a codec's open function. reset starts a stream, with the old reader if there is one.
func inflating(reset func(old io.Reader, from *bufio.Reader) (io.Reader, error)) func(io.Reader, *input) (io.Reader, error) {
	return func(old io.Reader, in *input) (io.Reader, error) {
		r, ok := old.(*inflater)
		if !ok {
			r = new(inflater)
		}
		r.source = lender{in: in}
		r.buffered.Reset(&r.source)
		var err error
		if r.stream, err = reset(r.stream, &r.buffered); err != nil {
			r.giveBack()
		}
		return r, err
	}
}

func (r *inflater) Read(p []byte) (int, error) {
	n, err := r.stream.Read(p)
	if err != nil {
		r.giveBack()
	}
	return n, err
}

func (r *inflater) giveBack() {
	if in, lent := r.source.in, r.source.lent; r.buffered.Buffered() > 0 && in.err == nil {
		in.unread = lent[len(lent)-len(in.unread)-r.buffered.Buffered():]
	}
	r.source.lent = nil
	r.buffered.Reset(&r.source)
}

var openFlate = inflating(func(old io.Reader, from *bufio.Reader) (io.Reader, error) {
	if old == nil {
		return flate.NewReader(from), nil
	}
	return old, old.(flate.Resetter).Reset(from, nil)
})

// A streamSeries reads streams that are laid end to end.
type streamSeries struct {
	in           *input
	current      io.Reader
	hasSignature func([]byte) bool
	start        func(old io.Reader, in *input) (io.Reader, error)
}

func openSeries(old io.Reader, in *input, hasSignature func([]byte) bool, start func(io.Reader, *input) (io.Reader, error)) (_ io.Reader, err error) {
	s, ok := old.(*streamSeries)
	if !ok {
		s = &streamSeries{hasSignature: hasSignature, start: start}
	}
	s.in = in
	s.current, err = start(s.current, in)
	return s, err
}

func (s *streamSeries) Read(p []byte) (int, error) {
	n, err := s.current.Read(p)
	if err != io.EOF { //nolint:errorlint // one that is wrapped is a broken connection, and no end
		return n, err
	}
	if err = s.in.nextStream(s.hasSignature); err == nil {
		s.current, err = s.start(s.current, s.in)
		if err == io.EOF { //nolint:errorlint // as above
			err = errCut
		}
	}
	return n, err
}

var isGzip = startsWith(gzipMagic)

func openGzip(old io.Reader, in *input) (io.Reader, error) {
	return openSeries(old, in, isGzip, startGzip)
}
func openZlib(old io.Reader, in *input) (io.Reader, error) {
	return openSeries(old, in, isZlib, startZlib)
}

var startGzip = inflating(func(old io.Reader, from *bufio.Reader) (io.Reader, error) {
	r, ok := old.(*gzip.Reader)
	if !ok {
		r = new(gzip.Reader)
	}
	err := r.Reset(from)
	r.Multistream(false)
	return r, err
})

var startZlib = inflating(func(old io.Reader, from *bufio.Reader) (io.Reader, error) {
	if old == nil {
		return zlib.NewReader(from)
	}
	return old, old.(zlib.Resetter).Reset(from, nil)
})
