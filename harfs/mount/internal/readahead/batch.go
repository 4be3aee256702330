package readahead

import (
	"sync/atomic"

	"github.com/harmount/harmount/harfs/view"
)

// A batch is a job for one of the helper's threads, in one directory.
type batch struct {
	dir        view.Node
	inLargeDir bool
	list       bool
	files      []view.Attr
	need       need  // of the files
	bytes      int64 // that are to be loaded

	// The listing is sure to reach the mount, so it can serve as the batch's first round.
	isFirstListing bool
	number         uint32
	done           chan struct{}
	isLate         bool                            // a reader has given up waiting for it
	hasWaited      atomic.Bool                     // for remote storage
	events         [maxFilesPerBatch]atomic.Uint32 // for each file
}

// The helper gets to work on the first files while the rest are chosen.
const (
	maxFilesPerBatch = 256
	maxBatchBytes    = 2 << 20
)

// The helper reads a batch as a listing of its directory, at offsets that no entry has.
// An offset holds the batch's number and a place. With n files, places 0 to n-1
// are the first round, and n to 2n-1 the second.
const (
	batchBit    = 1 << 62
	pullBit     = 1 << 61 // the helper is to read the file of the entry that carries this offset
	lastBit     = 1 << 60 // nothing follows
	numberShift = 16
	placeMask   = 1<<numberShift - 1
)

// IsBatchOffset reports whether an offset in a directory is one for Batch.
func IsBatchOffset(offset uint64) bool { return offset&batchBit != 0 }

func (b *batch) offset(place int) uint64 {
	return batchBit | uint64(b.number)<<numberShift | uint64(place)
}

func (b *batch) endsWithListing() bool {
	return b.isFirstListing && (b.need != contents || len(b.files) == 0)
}

func (b *batch) firstOffset() uint64 {
	switch {
	case b.endsWithListing():
		return 0
	case b.isFirstListing:
		return b.offset(len(b.files))
	}
	return b.offset(0)
}
