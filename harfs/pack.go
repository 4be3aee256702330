package harfs

import (
	"context"
	"fmt"
	"io"
	"iter"
	"sync"
)

const packBufferSize = 2 << 20

// A piece is a range of one original.
type piece struct {
	file      *original
	off, size int64
}

// A load is consecutive pieces that one worker reads into one buffer.
type load struct {
	buffer *[packBufferSize]byte
	size   int
	read   chan error
}

var packBuffers = sync.Pool{New: func() any { return new([packBufferSize]byte) }}

// pack writes files end to end, reading several at a time.
func (c *creation) pack(ctx context.Context, w io.Writer, files []*original) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan *load, workersFor(c.Store))
	go func() {
		defer close(queue)
		for pieces := range cutIntoLoads(files) {
			l := &load{buffer: packBuffers.Get().(*[packBufferSize]byte), read: make(chan error, 1)}
			select {
			case queue <- l:
				go func() { l.read <- c.fill(l, pieces) }()
			case <-ctx.Done():
				return
			}
		}
	}()
	for l := range queue {
		select {
		case err := <-l.read:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
		if _, err := w.Write(l.buffer[:l.size]); err != nil {
			return fmt.Errorf("%w; no archive was made", err)
		}
		c.advance(l.size)
		packBuffers.Put(l.buffer)
	}
	return ctx.Err()
}

func cutIntoLoads(files []*original) iter.Seq[[]piece] {
	return func(yield func([]piece) bool) {
		var pieces []piece
		room := int64(packBufferSize)
		for _, file := range files {
			for off := int64(0); ; {
				size := min(room, file.Size-off)
				pieces, room, off = append(pieces, piece{file, off, size}), room-size, off+size
				if room == 0 || len(pieces) == filesPerBatch {
					if !yield(pieces) {
						return
					}
					pieces, room = nil, packBufferSize
				}
				if off == file.Size {
					break
				}
			}
		}
		if len(pieces) > 0 {
			yield(pieces)
		}
	}
}

func (c *creation) fill(l *load, pieces []piece) error {
	for _, p := range pieces {
		if err := c.readOriginal(p.file, l.buffer[l.size:][:p.size], p.off); err != nil {
			return err
		}
		l.size += int(p.size)
	}
	return nil
}

func (s *survey) readOriginal(o *original, p []byte, off int64) error {
	place := s.Join(o.path())
	f, err := s.Store.Open(place.Path, o.Info)
	if err == nil {
		defer f.Close()
		err = f.Fill(p, off)
	}
	return explainSourceError(place, err)
}
