package sidecrc

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
)

const defaultChunkSize = 512

// Writer takes a file's bytes and writes its side file.
type Writer struct {
	side    *bufio.Writer
	sum     uint32
	pending int // bytes of the current chunk so far
}

// NewWriter starts a side file on side. Errors are kept for Flush.
func NewWriter(side io.Writer) *Writer {
	w := &Writer{side: bufio.NewWriterSize(side, 64<<10)}
	_, _ = w.side.Write(binary.BigEndian.AppendUint32([]byte(magic), defaultChunkSize))
	return w
}

func (w *Writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), defaultChunkSize-w.pending)
		w.sum, w.pending, rest = crc32.Update(w.sum, crc32.IEEETable, rest[:n]), w.pending+n, rest[n:]
		if w.pending == defaultChunkSize {
			w.endChunk()
		}
	}
	return len(p), nil
}

// Flush ends the side file. Nothing may be written after it.
func (w *Writer) Flush() error {
	if w.pending > 0 {
		w.endChunk()
	}
	return w.side.Flush()
}

func (w *Writer) endChunk() {
	_, _ = w.side.Write(binary.BigEndian.AppendUint32(w.side.AvailableBuffer(), w.sum))
	w.sum, w.pending = 0, 0
}
