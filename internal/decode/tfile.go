package decode

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
)

const (
	tfileMagic    = "\xd1\x11\xd3\x68\x91\xb5\xd7\xb6\x39\xdf\x41\x40\x92\xba\xe1\x50"
	tfileTailSize = 12 + len(tfileMagic)
	maxKeySize    = 64 << 10 // TFile's own limit
)

// A region is a block of a TFile.
type region struct {
	compression     string
	offset, size    int64
	decompressedLen int64
}

func readBlockIndex(m Member, in *input) (blocks []region) {
	in.seek(max(0, m.Size-int64(tfileTailSize)))
	metaIndex, version := int64(in.unsigned(8)), in.unsigned(4)
	if string(in.take(int64(len(tfileMagic)))) != tfileMagic || metaIndex < 0 || metaIndex > m.Size {
		in.fail(errCut)
	} else if version>>16 != 1 {
		in.failf("TFile version %d, where only 1 can be read", version>>16)
	}
	if in.err != nil {
		return nil
	}
	in.seek(metaIndex)
	meta := tfileReader{Reader: bufio.NewReader(in)}
	var index region
	for count := meta.number(); count > 0 && meta.err == nil; count-- {
		if name, r := meta.string(), meta.region(meta.string()); name == "data:BCFile.index" {
			index = r
		}
	}
	in.fail(meta.err)
	index.read(m, in, func(r *bufio.Reader) error {
		t := tfileReader{Reader: r}
		compression := t.string()
		for count := t.number(); count > 0 && t.err == nil; count-- {
			if blocks = append(blocks, t.region(compression)); int64(len(blocks)) > m.Size {
				return errors.New("it lists more blocks than it has bytes")
			}
		}
		return t.err
	})
	return blocks
}

// read lets use read the region to its end, and leaves any fault in in.
func (r region) read(m Member, in *input, use func(*bufio.Reader) error) {
	if r.offset < 0 || r.size < 0 || r.size > m.Size-r.offset {
		in.fail(errCut)
	}
	if in.err != nil {
		return
	}
	in.seek(r.offset)
	in.end = r.offset + r.size
	whole := func(from io.Reader) error {
		counted := &io.LimitedReader{R: from, N: r.decompressedLen + 1}
		if err := use(bufio.NewReader(counted)); err != nil || counted.N == 1 {
			return err
		}
		return errors.New("a block is not of the size that the index gives")
	}
	switch r.compression {
	case "none":
		in.fail(whole(in))
	case "gz":
		in.fail(zlibCodec.with(in, whole))
	default:
		in.failf("the compression %.20q cannot be read", r.compression)
	}
}

// A tfileReader keeps its first error.
type tfileReader struct {
	*bufio.Reader
	err error
}

// number reads TFile's own variable-length integer.
func (t *tfileReader) number() int64 {
	next := func() byte {
		c, err := t.ReadByte()
		t.err = cmp.Or(t.err, err)
		return c
	}
	n, more := int64(int8(next())), int64(0)
	switch {
	case n >= -32:
	case n >= -72:
		n, more = n+52, 1
	case n >= -104:
		n, more = n+88, 2
	case n >= -120:
		n, more = n+112, 3
	default:
		more = n + 128
		n = int64(int8(next()))
	}
	for range more {
		n = n<<8 | int64(next())
	}
	return n
}

func (t *tfileReader) string() string {
	size := t.number()
	if size < 0 || size > maxKeySize {
		t.err = cmp.Or(t.err, fmt.Errorf("a name of %d bytes", size))
		return ""
	}
	text := make([]byte, size)
	_, err := io.ReadFull(t, text)
	t.err = cmp.Or(t.err, err)
	return string(text)
}

func (t *tfileReader) region(compression string) region {
	return region{compression, t.number(), t.number(), t.number()}
}

// chunks reads one value. A negative size is that of a chunk with more to follow.
type chunks struct {
	t       *tfileReader
	left    int64
	hasMore bool
}

func (c *chunks) Read(p []byte) (int, error) {
	for c.left <= 0 {
		if !c.hasMore {
			return 0, io.EOF
		}
		size := c.t.number()
		if c.t.err != nil {
			return 0, errCut
		}
		c.left, c.hasMore = max(size, -size), size < 0
	}
	n, err := c.t.Read(p[:min(int64(len(p)), c.left)])
	if c.left -= int64(n); errors.Is(err, io.EOF) {
		err = errCut
	}
	return n, err
}
