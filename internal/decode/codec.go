package decode

import (
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const maxZstdWindow = 128 << 20

// A codec is a way of compressing. Making a decompressor costs more than a small
// member does, so they are used again.
type codec struct {
	// open points a decompressor, or a new one if that is nil, at in.
	open func(old io.Reader, in *input) (io.Reader, error)
	idle sync.Pool
}

var (
	gzipCodec = &codec{open: func(old io.Reader, in *input) (io.Reader, error) {
		r := reuse[gzip.Reader](old)
		return r, r.Reset(in)
	}}
	zlibCodec = &codec{open: func(old io.Reader, in *input) (io.Reader, error) {
		r := reuse[zlibStreams](old)
		r.in = in
		return r, r.start()
	}}
	flateCodec = &codec{open: func(old io.Reader, in *input) (io.Reader, error) {
		if old == nil {
			return flate.NewReader(in), nil
		}
		return old, old.(flate.Resetter).Reset(in, nil)
	}}
	zstdCodec = &codec{open: func(old io.Reader, in *input) (io.Reader, error) {
		if old == nil {
			return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		}
		return old, old.(*zstd.Decoder).Reset(in)
	}}
	bzip2Codec  = &codec{open: func(_ io.Reader, in *input) (io.Reader, error) { return bzip2.NewReader(in), nil }}
	snappyCodec = framedCodec(unsnappy)
	lz4Codec    = framedCodec(unLZ4)

	codecBySuffix = map[string]*codec{
		".gz": gzipCodec, ".deflate": zlibCodec, ".bz2": bzip2Codec, ".snappy": snappyCodec, ".lz4": lz4Codec, ".zst": zstdCodec,
	}
	codecByClass = map[string]*codec{
		"GzipCodec": gzipCodec, "DefaultCodec": zlibCodec, "DeflateCodec": zlibCodec, "BZip2Codec": bzip2Codec,
		"SnappyCodec": snappyCodec, "Lz4Codec": lz4Codec, "ZStandardCodec": zstdCodec,
	}
)

func reuse[T any](old io.Reader) *T {
	if r, ok := any(old).(*T); ok {
		return r
	}
	return new(T)
}

// with lends a decompressor that reads in.
func (c *codec) with(in *input, use func(io.Reader) error) error {
	old, _ := c.idle.Get().(io.Reader)
	r, err := c.open(old, in)
	if err == nil {
		err = use(r)
	}
	if err == nil {
		c.idle.Put(r)
	} else if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = fmt.Errorf("its zstd window is larger than %d MiB, which is the limit", maxZstdWindow>>20)
	}
	return err
}

func (c *codec) decodeMember(m Member, mark int64, out *output) error {
	in := newInput(m, mark, m.Size)
	in.fail(c.with(in, func(r io.Reader) error {
		frames, isFramed := r.(*frames)
		if !isFramed {
			_, err := out.copyFrom(r)
			return err
		}
		for frames.nextBlock() {
			out.text = append(out.text, frames.unread...)
			if err := out.pause(in.offset()); err != nil {
				return err
			}
		}
		return nil
	}))
	return in.verdict()
}

// decompress replaces the contents of dst with all that src holds.
func (c *codec) decompress(dst, src []byte) ([]byte, error) {
	var in input
	in.over(src)
	dst = dst[:0]
	err := c.with(&in, func(r io.Reader) error {
		for len(dst) <= MaxBlockSize {
			dst = slices.Grow(dst, 512)
			n, err := r.Read(dst[len(dst):cap(dst)])
			if dst = dst[:len(dst)+n]; err == io.EOF {
				return in.err
			} else if err != nil {
				return err
			}
		}
		return errTooLarge
	})
	return dst, err
}

// zlibStreams reads zlib streams laid end to end, as gzip's reader does by itself.
type zlibStreams struct {
	in      *input
	current io.Reader
}

func (z *zlibStreams) start() (err error) {
	if z.current == nil {
		z.current, err = zlib.NewReader(z.in)
		return err
	}
	return z.current.(zlib.Resetter).Reset(z.in, nil)
}

func (z *zlibStreams) Read(p []byte) (int, error) {
	n, err := z.current.Read(p)
	if errors.Is(err, io.EOF) && z.in.more() {
		err = z.start()
	}
	return n, err
}

// frames reads Hadoop's own framing of snappy and LZ4: blocks, each a size and
// then chunks until that size is reached.
type frames struct {
	in            *input
	appendChunk   func(dst, chunk []byte, most int) ([]byte, error)
	block, unread []byte
}

func framedCodec(appendChunk func(dst, chunk []byte, most int) ([]byte, error)) *codec {
	return &codec{open: func(old io.Reader, in *input) (io.Reader, error) {
		f := reuse[frames](old)
		f.in, f.appendChunk, f.unread = in, appendChunk, nil
		return f, nil
	}}
}

// nextBlock reads on past a block of size 0, where Hadoop would drop the rest in silence.
func (f *frames) nextBlock() bool {
	in := f.in
	if !in.more() {
		return false
	}
	size := in.int32()
	if size < 0 || size > MaxBlockSize {
		in.failf("a block of %d bytes, where the limit is %d MiB: this is not Hadoop's framing", size, MaxBlockSize>>20)
	}
	for f.block = f.block[:0]; int64(len(f.block)) < size && in.err == nil; {
		if chunk := in.take(in.int32()); in.err == nil {
			var err error
			f.block, err = f.appendChunk(f.block, chunk, int(size)-len(f.block))
			in.fail(err)
		}
	}
	f.unread = f.block
	return in.err == nil
}

func (f *frames) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if !f.nextBlock() {
			return 0, io.EOF // the input has any fault
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

// Neither format can expand by more than this.
const maxExpansion = 255

func unsnappy(dst, chunk []byte, most int) ([]byte, error) {
	n, err := snappy.DecodedLen(chunk)
	if err != nil || n > min(most, len(chunk)*maxExpansion) {
		return dst, errors.New("a snappy chunk does not fit its block")
	}
	dst = slices.Grow(dst, n)
	_, err = snappy.Decode(dst[len(dst):][:n], chunk)
	return dst[:len(dst)+n], err
}

func unLZ4(dst, chunk []byte, most int) ([]byte, error) {
	most = min(most, len(chunk)*maxExpansion)
	dst = slices.Grow(dst, most)
	n, err := lz4.UncompressBlock(chunk, dst[len(dst):][:most])
	return dst[:len(dst)+n], err
}
