// Package sidecrc reads and writes the .NAME.crc files that Hadoop keeps beside
// files on a local disk: a header, then a CRC-32 for each chunk of the file.
package sidecrc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/harmount/harmount/harfs/store"
)

const (
	magic        = "crc\x00"
	headerSize   = 8
	sumSize      = 4
	maxChunkSize = 64 << 20

	// A read up to this size is widened to whole chunks and copied. A larger
	// one is checked in place, apart from its ends.
	copyLimit = 64 << 10
	// Sums are read this many at a time, so that neighbouring members share one read.
	sumsPerPage = 256
)

// ErrNotChecksums is the cause of a failed NewFile when the side file has a bad
// header. Hadoop ignores such a file.
var ErrNotChecksums = errors.New("not a checksum file")

// Name returns the name of the side file for the file called name.
func Name(name string) string { return "." + name + ".crc" }

// Source is an open file with its size and the name to give it in errors.
type Source struct {
	store.File
	Size int64
	Name string
}

// File verifies every byte that it reads.
type File struct {
	data, side Source
	chunkSize  int64
	checkedEnd int64
	page       atomic.Pointer[page]
}

type page struct {
	first int64 // the chunk that the first sum is for
	sums  []byte
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// NewFile checks data against side. If data is known to be cut short, its last
// partial chunk can match no sum, and is the one part that goes unchecked.
func NewFile(data, side Source, isCut bool) (*File, error) {
	if side.Size < headerSize {
		return nil, fmt.Errorf("%s: %w", side.Name, ErrNotChecksums)
	}
	var header [headerSize]byte
	if err := side.Fill(header[:], 0); err != nil {
		return nil, err
	}
	f := &File{data: data, side: side, checkedEnd: data.Size}
	f.chunkSize = int64(binary.BigEndian.Uint32(header[len(magic):]))
	if string(header[:len(magic)]) != magic || f.chunkSize == 0 || f.chunkSize > maxChunkSize {
		return nil, fmt.Errorf("%s: %w", side.Name, ErrNotChecksums)
	}
	if isCut {
		f.checkedEnd -= data.Size % f.chunkSize
	}
	return f, nil
}

// Fill implements store.File.
func (f *File) Fill(p []byte, off int64) error {
	end := off + int64(len(p))
	first, last := f.roundUp(off), end-end%f.chunkSize
	if first == off && last == end {
		return f.fillChunks(p, off)
	}
	if last-first <= copyLimit {
		return f.fillByCopy(p, off)
	}
	if err := f.fillByCopy(p[:first-off], off); err != nil {
		return err
	}
	if err := f.fillChunks(p[first-off:last-off], first); err != nil {
		return err
	}
	return f.fillByCopy(p[last-off:], last)
}

func (f *File) fillByCopy(p []byte, off int64) error {
	if len(p) == 0 {
		return nil
	}
	start, end := off-off%f.chunkSize, off+int64(len(p))
	size := int(max(end, min(f.roundUp(end), f.data.Size)) - start)
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	if err := f.fillChunks(*buffer, start); err != nil {
		return err
	}
	copy(p, (*buffer)[off-start:])
	return nil
}

func (f *File) fillChunks(p []byte, off int64) error {
	if err := f.data.Fill(p, off); err != nil {
		return err
	}
	p = p[:max(0, min(int64(len(p)), f.checkedEnd-off))]
	if len(p) == 0 {
		return nil
	}
	sums, err := f.sums(off/f.chunkSize, f.roundUp(off+int64(len(p)))/f.chunkSize)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(p, int(f.chunkSize)) {
		if crc32.ChecksumIEEE(chunk) != binary.BigEndian.Uint32(sums) {
			return &MismatchError{f.data.Name, f.side.Name, off}
		}
		sums, off = sums[sumSize:], off+f.chunkSize
	}
	return nil
}

// sums returns the sums from that of chunk first, at least up to that of chunk end.
func (f *File) sums(first, end int64) ([]byte, error) {
	p := f.page.Load()
	if p == nil || first < p.first || end > p.first+int64(len(p.sums))/sumSize {
		count := (f.side.Size - headerSize) / sumSize
		if end > count {
			return nil, &MismatchError{f.data.Name, f.side.Name, max(first, count) * f.chunkSize}
		}
		p = &page{first: first - first%sumsPerPage}
		p.sums = make([]byte, (min(max(end, p.first+sumsPerPage), count)-p.first)*sumSize)
		if err := f.side.Fill(p.sums, headerSize+p.first*sumSize); err != nil {
			return nil, err
		}
		f.page.Store(p)
	}
	return p.sums[(first-p.first)*sumSize:], nil
}

func (f *File) roundUp(off int64) int64 { return (off + f.chunkSize - 1) / f.chunkSize * f.chunkSize }

// Close closes both files.
func (f *File) Close() error { return errors.Join(f.data.Close(), f.side.Close()) }

// MismatchError reports a chunk that has no sum, or another one.
type MismatchError struct {
	File, Side string
	Offset     int64
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("%s: the bytes at %d do not match the checksum in %s; restore both from another copy, or use --no-checksum to take them as they are",
		e.File, e.Offset, e.Side)
}

// Is matches store.ErrDamaged.
func (*MismatchError) Is(target error) bool { return target == store.ErrDamaged }
