// Package sidecrc reads and writes the .NAME.crc files that Hadoop keeps beside
// files on a local disk: a header, then a CRC-32 for each chunk of the file.
package sidecrc

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"sync/atomic"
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
	sumsPerPage   = 256
	firstPageSize = 8 << 10
)

// ErrNotChecksums is the cause of a failed NewFile when the side file has a bad
// header. Hadoop ignores such a file.
var ErrNotChecksums = errors.New("not a checksum file")

// Name returns the name of the side file for the file called name.
func Name(name string) string { return "." + name + ".crc" }

// A Filler is an open file. Fill reads exactly len(p) bytes at off, or fails.
type Filler interface {
	Fill(ctx context.Context, p []byte, off int64) error
	io.Closer
}

// Source is an open file with its size and the name to give it in errors.
type Source struct {
	Filler
	Size int64
	Name string
	// IsRemote means that each read waits for a round trip.
	IsRemote bool
}

// File verifies every byte that it reads.
type File struct {
	data, side Source
	chunkSize  int64
	// A local file keeps several, so that workers who read side by side do not push out each other's.
	pages [16]atomic.Pointer[page]
}

// A remote read this large is part of a scan, whose sums are fetched for 32 MiB at a time to save requests.
const (
	scanReadSize    = 256 << 10
	sumsPerScanPage = 64 << 10
)

type page struct {
	first int64 // the chunk that the first sum is for
	sums  []byte
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// NewFile checks data against side. If data has been cut short, its last
// partial chunk matches no sum, and cannot be read.
func NewFile(ctx context.Context, data, side Source) (*File, error) {
	if side.Size < headerSize {
		return nil, fmt.Errorf("%s: %w", side.Name, ErrNotChecksums)
	}
	// The first sums come along, which for a small file saves a request.
	header := make([]byte, min(side.Size, headerSize+firstPageSize))
	if err := side.Fill(ctx, header, 0); err != nil {
		return nil, err
	}
	f := &File{data: data, side: side}
	f.chunkSize = int64(binary.BigEndian.Uint32(header[len(magic):]))
	if string(header[:len(magic)]) != magic || f.chunkSize == 0 || f.chunkSize > maxChunkSize {
		return nil, fmt.Errorf("%s: %w", side.Name, ErrNotChecksums)
	}
	f.pages[0].Store(&page{sums: header[headerSize:]})
	return f, nil
}

// Fill implements Filler.
func (f *File) Fill(ctx context.Context, p []byte, off int64) error {
	end := off + int64(len(p))
	first, last := f.roundUp(off), end-end%f.chunkSize
	if first == off && last == end {
		return f.fillChunks(ctx, p, off)
	}
	if last-first <= copyLimit {
		return f.fillByCopy(ctx, p, off)
	}
	if err := f.fillByCopy(ctx, p[:first-off], off); err != nil {
		return err
	}
	if err := f.fillChunks(ctx, p[first-off:last-off], first); err != nil {
		return err
	}
	return f.fillByCopy(ctx, p[last-off:], last)
}

func (f *File) fillByCopy(ctx context.Context, p []byte, off int64) error {
	if len(p) == 0 {
		return nil
	}
	start, end := off-off%f.chunkSize, off+int64(len(p))
	size := int(max(end, min(f.roundUp(end), f.data.Size)) - start)
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	if err := f.fillChunks(ctx, *buffer, start); err != nil {
		return err
	}
	copy(p, (*buffer)[off-start:])
	return nil
}

func (f *File) fillChunks(ctx context.Context, p []byte, off int64) error {
	if !f.side.IsRemote || len(p) == 0 {
		if err := f.data.Fill(ctx, p, off); err != nil {
			return err
		}
		return f.checkChunks(ctx, p, off)
	}
	var sums []byte
	var sumsErr error
	var fetching sync.WaitGroup
	fetching.Go(func() { sums, sumsErr = f.sumsOf(ctx, p, off) })
	err := f.data.Fill(ctx, p, off)
	fetching.Wait()
	if err = cmp.Or(err, sumsErr); err != nil {
		return err
	}
	return f.compare(p, off, sums)
}

func (f *File) sumsOf(ctx context.Context, p []byte, off int64) ([]byte, error) {
	return f.sums(ctx, off/f.chunkSize, f.roundUp(off+int64(len(p)))/f.chunkSize)
}

func (f *File) checkChunks(ctx context.Context, p []byte, off int64) error {
	if len(p) == 0 {
		return nil
	}
	sums, err := f.sumsOf(ctx, p, off)
	if err != nil {
		return err
	}
	return f.compare(p, off, sums)
}

func (f *File) compare(p []byte, off int64, sums []byte) error {
	for chunk := range slices.Chunk(p, int(f.chunkSize)) {
		if crc32.ChecksumIEEE(chunk) != binary.BigEndian.Uint32(sums) {
			return &MismatchError{f.data.Name, f.side.Name, off, int64(len(chunk)) < f.chunkSize}
		}
		sums, off = sums[sumSize:], off+f.chunkSize
	}
	return nil
}

// sums returns the sums from that of chunk first, at least up to that of chunk end.
func (f *File) sums(ctx context.Context, first, end int64) ([]byte, error) {
	slot := &f.pages[0]
	if !f.side.IsRemote && end*sumSize > firstPageSize {
		slot = &f.pages[1+first/sumsPerPage%int64(len(f.pages)-1)]
	}
	p := slot.Load()
	if p == nil || first < p.first || end > p.first+int64(len(p.sums))/sumSize {
		count := (f.side.Size - headerSize) / sumSize
		if end > count {
			return nil, &MismatchError{f.data.Name, f.side.Name, max(first, count) * f.chunkSize, false}
		}
		length := int64(sumsPerPage)
		if f.side.IsRemote && (end-first)*f.chunkSize >= scanReadSize {
			length = sumsPerScanPage
		}
		p = &page{first: first - first%length}
		p.sums = make([]byte, (min(max(end, p.first+length), count)-p.first)*sumSize)
		if err := f.side.Fill(ctx, p.sums, headerSize+p.first*sumSize); err != nil {
			return nil, err
		}
		slot.Store(p)
	}
	return p.sums[(first-p.first)*sumSize:], nil
}

func (f *File) roundUp(off int64) int64 { return (off + f.chunkSize - 1) / f.chunkSize * f.chunkSize }

// Describes reports whether the side file is that of the bytes in r, rather than those of the data file.
func (f *File) Describes(ctx context.Context, r io.Reader) (bool, error) {
	buffer := make([]byte, f.roundUp(copyLimit))
	for off := int64(0); ; off += int64(len(buffer)) {
		n, readErr := io.ReadFull(r, buffer)
		if readErr != nil && readErr != io.EOF && readErr != io.ErrUnexpectedEOF {
			return false, readErr
		}
		err := f.checkChunks(ctx, buffer[:n], off)
		if _, differs := errors.AsType[*MismatchError](err); differs {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		if readErr != nil {
			return f.side.Size == headerSize+f.roundUp(off+int64(n))/f.chunkSize*sumSize, nil
		}
	}
}

// Close closes both files.
func (f *File) Close() error { return errors.Join(f.data.Close(), f.side.Close()) }

// MismatchError reports a chunk that has no sum, or another one.
type MismatchError struct {
	File, Side string
	Offset     int64
	// Partial marks the file's last chunk, if that is shorter than the others.
	Partial bool
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("%s: the bytes at %d do not match the checksum in %s; restore both from another copy", e.File, e.Offset, e.Side)
}
