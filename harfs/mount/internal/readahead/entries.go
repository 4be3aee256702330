package readahead

import (
	"context"
	"iter"
	"sync"

	"github.com/harmount/harmount/harfs/view"
)

// An Entry is what the mount must put into a listing for the helper.
type Entry struct {
	*view.Attr
	Offset uint64
	Use    Use
}

// A Use is what the kernel may do with an Entry.
type Use int

const (
	// NameOnly is for an entry that must come without its node.
	NameOnly Use = iota
	// InodeOnly is for one whose name must expire at once. The kernel then has a place for the pages, but no reader can get there.
	InodeOnly
	// Open is for one that is given as in any other listing.
	Open
)

// Use decides how a listing gives an entry. A file that is worth loading comes
// by name alone until a scan is seen to need it. That keeps it fit for a store,
// and makes the listing cheap for a reader who wants only names.
func (r *ReadAhead) Use(entry *view.Attr) Use {
	if !entry.Mode.IsRegular() {
		return Open
	}
	switch j := r.batches.with(entry.Node); {
	case j.has(taken):
		return NameOnly
	case !r.withholds(entry):
	case j.batch == nil || !j.isFirstListing || !j.stage():
		return NameOnly
	case r.mayStore(j.batch, entry):
		return InodeOnly
	}
	r.revealed.add(entry.Node, nil)
	return Open
}

func (r *ReadAhead) withholds(file *view.Attr) bool {
	return r.canHelp.Load() && isWorthLoading(file) && file.Expires.IsZero() && !r.revealed.contains(file.Node)
}

// Batch yields the entries for one reply to the helper, which lists dir at an
// offset that IsBatchOffset. The first round has the kernel make inodes. The
// second stores into each of them, and only then reveals it.
func (r *ReadAhead) Batch(ctx context.Context, dir view.Node, offset uint64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		b := r.batches.find(uint32(offset >> numberShift))
		if b == nil || b.dir != dir {
			return
		}
		place, count := int(offset&placeMask), len(b.files)
		isStaging := false
		for ; place < count; place++ {
			if file := &b.files[place]; r.mayStore(b, file) && (job{b, place}).stage() {
				isStaging = true
				if !yield(Entry{file, b.offset(place + 1), InodeOnly}) {
					return
				}
			}
		}
		if isStaging {
			return // the kernel makes the inodes when it has the reply
		}
		for ; place < 2*count; place++ {
			if !yield(r.load(ctx, job{b, place - count})) {
				return
			}
		}
		r.batches.end(b)
	}
}

func (r *ReadAhead) mayStore(b *batch, file *view.Attr) bool {
	return r.mount.Store != nil && b.need == contents && r.withholds(file)
}

var buffers = sync.Pool{New: func() any { return new([maxFileSize]byte) }}

// load is the second round for one file.
func (r *ReadAhead) load(ctx context.Context, j job) Entry {
	file := &j.files[j.index]
	if r.mayStore(j.batch, file) {
		buffer := buffers.Get().(*[maxFileSize]byte)
		defer buffers.Put(buffer)
		if data := buffer[:file.Size]; r.read(ctx, j.batch, file.Node, data) {
			r.revealed.add(file.Node, func() {
				if r.mount.Store(file.Node, data) == nil {
					j.mark(stored)
				}
			})
		}
	}
	r.revealed.add(file.Node, nil)
	entry := Entry{file, j.offset(len(j.files) + j.index + 1), Open}
	// A name that can expire may mean another file by now.
	if !j.stage() || !file.Expires.IsZero() {
		entry.Use = NameOnly
	}
	if j.need == contents && !j.has(stored|taken) {
		entry.Offset |= pullBit
	}
	if j.index == len(j.files)-1 {
		entry.Offset |= lastBit
	}
	return entry
}

// While a batch waits for remote storage, the first files of this many more are fetched too.
const batchesFetchedAhead = 4

// read waits for remote storage once in a batch, as that usually brings the
// neighbours too. What is still missing then is left to the helper, whose READs overlap.
func (r *ReadAhead) read(ctx context.Context, b *batch, file view.Node, data []byte) bool {
	v := r.mount.View
	if v.Peek(file, data) {
		return true
	}
	if b.hasWaited.Swap(true) {
		return false
	}
	scratch := buffers.Get().(*[maxFileSize]byte)
	for distance := range uint32(batchesFetchedAhead) {
		if next := r.batches.find(b.number + 1 + distance); next != nil && next.need == contents && len(next.files) > 0 {
			v.Peek(next.files[0].Node, scratch[:next.files[0].Size])
		}
	}
	buffers.Put(scratch)
	n, err := v.Read(ctx, file, data, 0)
	return err == nil && n == len(data)
}
