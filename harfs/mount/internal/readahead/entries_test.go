package readahead

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/view"
	. "github.com/harmount/harmount/internal/hartest"
)

// newBatch orders the contents of a directory of files that each hold their own name.
func newBatch(t *testing.T, count int, store func(view.Node, []byte) error) (*ReadAhead, *batch) {
	var members []Member
	for i := range count {
		members = append(members, File(fmt.Sprintf("%03d", i), fmt.Sprintf("%03d", i)))
	}
	a := Must(harfs.Open(Archive(t, members...)))
	t.Cleanup(func() { a.Close() })
	r := New(Mount{View: a.View, Store: store})
	r.canHelp.Store(true)
	b := &batch{dir: view.Root, need: contents}
	for file := range view.Entries(a.View.PeekList(view.Root), 0) {
		b.files = append(b.files, *file)
	}
	r.batches.add(b)
	return r, b
}

// replies reads a batch as the helper does, with room for that many entries in a reply.
func replies(t *testing.T, r *ReadAhead, b *batch, room int) string {
	var all []string
	for offset, isLast := b.firstOffset(), false; !isLast; {
		var reply []string
		for entry := range r.Batch(t.Context(), b.dir, offset) {
			if len(reply) == room {
				break
			}
			word := entry.Name + map[Use]string{NameOnly: ":name", InodeOnly: ":inode", Open: ":open"}[entry.Use]
			if entry.Offset&pullBit != 0 {
				word += "+pull"
			}
			reply, offset, isLast = append(reply, word), entry.Offset, entry.Offset&lastBit != 0
		}
		all, isLast = append(all, strings.Join(reply, " ")), isLast || len(reply) == 0
	}
	return strings.Join(all, " | ")
}

func TestOnlyUnrevealedFilesAreStored(t *testing.T) {
	for room, want := range map[int]string{
		9: "000:inode 002:inode | 000:open 001:open+pull 002:open+pull 003:name",
		1: "000:inode | 002:inode | 000:open | 001:open+pull | 002:open+pull | 003:name",
	} {
		var stored []string
		r, b := newBatch(t, 4, func(_ view.Node, data []byte) error {
			if stored = append(stored, string(data)); string(data) == "002" {
				return errors.New("the kernel has dropped the inode")
			}
			return nil
		})
		Equal(t, "in a listing before", r.Use(&b.files[0]), NameOnly)
		r.revealed.add(b.files[1].Node, nil)      // before the batch was ordered
		r.FileFound(t.Context(), b.files[3].Node) // by a reader who has caught up
		Equal(t, "replies", replies(t, r, b, room), want)
		Equal(t, "stored", fmt.Sprint(stored), "[000 002]")
		Equal(t, "in a listing after", r.Use(&b.files[0]), Open)
		Equal(t, "the batch has ended", r.batches.with(b.files[0].Node).batch, nil)
	}
}

func TestEverythingIsPulledWhereTheKernelCannotStore(t *testing.T) {
	r, b := newBatch(t, 2, nil)
	Equal(t, "replies", replies(t, r, b, 9), "000:open+pull 001:open+pull")
}

func TestABatchIsGivenOnlyInItsDirectory(t *testing.T) {
	r, b := newBatch(t, 2, nil)
	Equal(t, "entries", len(slices.Collect(r.Batch(t.Context(), b.files[0].Node, b.firstOffset()))), 0)
}

// This is what keeps a store from ever waiting for a READ.
func TestNoLookupIsAnsweredBeforeOrDuringAStore(t *testing.T) {
	var answered [maxFilesPerBatch + 2]atomic.Bool
	var lookups sync.WaitGroup
	var r *ReadAhead
	stores := 0
	r, b := newBatch(t, maxFilesPerBatch, func(file view.Node, _ []byte) error {
		stores++
		started := make(chan struct{})
		lookups.Go(func() {
			close(started)
			r.FileFound(t.Context(), file)
			answered[file].Store(true)
		})
		<-started
		runtime.Gosched()
		if answered[file].Load() {
			t.Errorf("node %d is stored though a reader may have it open", file)
		}
		return nil
	})
	for i := 0; i < len(b.files); i += 3 {
		r.FileFound(t.Context(), b.files[i].Node)
		answered[b.files[i].Node].Store(true)
	}
	replies(t, r, b, 50)
	Equal(t, "stores", stores, maxFilesPerBatch*2/3)
	lookups.Wait()
}

func TestReadersStopWaitingForAHelperThatDoesNothing(t *testing.T) {
	r, first := newBatch(t, 2, nil)
	second := &batch{dir: view.Root, list: true}
	r.FileRead(t.Context(), first.files[0].Node)
	r.batches.add(second)
	Equal(t, "awaited after a wait in vain", len(r.batches.from(first.files[1].Node))+len(r.batches.from(second.dir)), 0)
	Equal(t, "the late batch", replies(t, r, first, 9), "000:name 001:open+pull")
	Equal(t, "awaited once the helper is back", len(r.batches.from(second.dir)), 1)
}

func TestArchivesOfATreeDoNotShareBits(t *testing.T) {
	const memberBits = 27 // as in package tree
	var set nodeSet
	shared := 0
	for i := range 2000 * 50 {
		if !set.add(view.Node((1+i/50)<<memberBits|i%50), nil) {
			shared++
		}
	}
	if shared > 1000 {
		t.Errorf("%d of 100,000 nodes seemed to be there already", shared)
	}
}
