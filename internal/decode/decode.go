// Package decode turns what Hadoop stores into the text that "hadoop fs -text"
// or "yarn logs" prints for it.
package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	// PieceSize is about how much text is handed over at a time.
	PieceSize = 256 << 10
	// MaxBlockSize limits one record or block, stored or decompressed, and its text.
	MaxBlockSize = 512 << 20
	// NoResume is the mark of a place where decoding cannot start.
	NoResume = -1
)

// A Member is a stored file. Its reader's errors are passed on as they are.
type Member struct {
	io.ReaderAt
	Size    int64
	Name    string
	ModTime time.Time
}

// A Format decodes a member from the start, which is mark 0, or from a mark that it gave out.
type Format func(m Member, mark int64, out *output) error

// CorruptError says where a member stops making sense.
type CorruptError struct {
	Offset int64
	Err    error
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("cannot be decoded at byte %d: %v; without --text it reads as stored", e.Offset, e.Err)
}

func (e *CorruptError) Unwrap() error { return e.Err }

// Detect chooses as Hadoop does, by content and then by name. It returns nil for
// a member that is to be shown as it is.
func Detect(m Member) (Format, error) {
	head := make([]byte, min(m.Size, int64(len(tfileMagic))))
	if len(head) == 0 {
		return nil, nil
	}
	if n, err := m.ReadAt(head, 0); n < len(head) {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b}):
		return gzipCodec.decodeMember, nil
	case bytes.HasPrefix(head, []byte("SEQ")) && len(head) > 3 && head[3] < '\t': // no text has such a byte there
		return decodeSequenceFile, nil
	case bytes.HasPrefix(head, []byte(avroMagic)):
		return decodeAvro, nil
	case string(head) == tfileMagic:
		return detectLogs(m)
	}
	if c := codecBySuffix[suffix(m.Name)]; c != nil {
		return c.decodeMember, nil
	}
	return nil, nil
}

func suffix(name string) string {
	return strings.ToLower(name[max(0, strings.LastIndexByte(name, '.')):])
}

// Stem returns a name less its compression suffix, if it has one and a name is left.
func Stem(name string) (stem string, ok bool) {
	s := suffix(name)
	if codecBySuffix[s] == nil {
		return name, false
	}
	stem = name[:strings.LastIndexByte(name, '.')]
	return stem, stem != "" && stem != "." && stem != ".."
}

// Run decodes from a mark, and yields each piece of text with the mark that
// follows it. A piece is valid only during the call. The same member always
// falls into the same pieces, wherever decoding starts.
func (f Format) Run(m Member, mark int64, yield func(text []byte, next int64) bool) error {
	buffer := textBuffers.Get().(*[]byte)
	defer textBuffers.Put(buffer)
	out := &output{text: (*buffer)[:0], yield: yield}
	err := f(m, mark, out)
	if err == nil && len(out.text) > 0 {
		err = out.emit(NoResume)
	}
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}
