package decode

import (
	"errors"
	"io"
	"slices"
	"sync"
)

var errStopped = errors.New("the reader has had enough")

var textBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, PieceSize+PieceSize/4)) }}

// An output gathers text, which formats append directly, into pieces.
type output struct {
	text     []byte
	unmarked int // bytes handed over since the last mark
	yield    func([]byte, int64) bool
}

// pause is called between records, with the mark there or NoResume.
func (o *output) pause(mark int64) error {
	if len(o.text) < PieceSize && (mark == NoResume || o.unmarked == 0) {
		return nil
	}
	return o.emit(mark)
}

func (o *output) emit(mark int64) error {
	if o.unmarked += len(o.text); mark != NoResume {
		o.unmarked = 0
	}
	if !o.yield(o.text, mark) {
		return errStopped
	}
	o.text = o.text[:0]
	return nil
}

// copyFrom appends all that r gives, and returns how much that was.
func (o *output) copyFrom(r io.Reader) (total int64, err error) {
	for {
		if err := o.pause(NoResume); err != nil {
			return total, err
		}
		o.text = slices.Grow(o.text, PieceSize-len(o.text))
		n, err := r.Read(o.text[len(o.text):PieceSize])
		o.text, total = o.text[:len(o.text)+n], total+int64(n)
		if err == io.EOF {
			return total, nil
		}
		if err != nil {
			return total, err
		}
	}
}
