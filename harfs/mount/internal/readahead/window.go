package readahead

import (
	"context"

	"github.com/harmount/harmount/harfs/internal/cursor"
	"github.com/harmount/harmount/harfs/view"
)

// A window is the files, or the directories, that come next from a cursor and that the kernel does not have.
type window struct {
	cursor.Cursor
	planner *planner
	need    need
	pending *batch
}

func (p *planner) newWindow(from cursor.Place, n need) *window {
	return &window{Place: from, View: p.view, planner: p, need: n}
}

// findNext moves to the next entry that belongs in the window, or returns nil.
func (w *window) findNext(ctx context.Context) *view.Attr {
	for w.Next(ctx) {
		switch {
		case !w.Entry.Mode.IsDir():
			if w.need != listing && isWorthLoading(&w.Entry) && !w.planner.directory(w.Dir).isLoaded(w.Position, w.need) {
				return &w.Entry
			}
		case w.need == listing && !w.planner.directory(w.Entry.Node).isListed:
			return &w.Entry
		default:
			w.descend(ctx)
		}
	}
	return nil
}

// descend enters the directory at the cursor. If that holds only directories, no batch of files will list it, so it gets its own.
func (w *window) descend(ctx context.Context) {
	const ownLinks = 2 // the others are from subdirectories
	node, subdirs := w.Entry.Node, int(w.Entry.Links)-ownLinks
	if !w.Enter(ctx, node) || !w.MayWait || w.Listing.Len() > min(subdirs, largeDirectory) {
		return
	}
	if dir := w.planner.directory(node); !dir.isListed {
		dir.isListed, w.batchIn(node).list = true, true
		w.flush()
	}
}

// leaveOut goes past the entry at the cursor, and keeps any other window from taking it.
func (w *window) leaveOut(ctx context.Context) {
	if w.need == listing {
		w.planner.directory(w.Entry.Node).isListed = true
		w.Enter(ctx, w.Entry.Node)
	} else {
		w.planner.directory(w.Dir).setLoaded(w.Position, w.need)
	}
}

// fill orders that many files, or directories with as much in them.
func (w *window) fill(ctx context.Context, size int) {
	defer w.flush()
	for left, bytes := size, int64(0); left > 0 && bytes < maxWindowBytes && w.findNext(ctx) != nil; left-- {
		node := w.Entry.Node
		w.leaveOut(ctx)
		if w.need == listing {
			if w.Dir == node && w.Listing.Len() <= size*maxListedPerOrdered {
				w.batchIn(node).list = true
				left -= w.Listing.Len() / entriesPerFile
			}
			continue
		}
		// Decoding here, and not when the helper asks, leaves the mount free to answer.
		if view.Complete(ctx, w.View, &w.Entry) != nil || !isWorthLoading(&w.Entry) {
			continue
		}
		b, dir := w.batchIn(w.Dir), w.planner.directory(w.Dir)
		if b.files == nil {
			b.files = make([]view.Attr, 0, min(left, w.Listing.Len(), maxFilesPerBatch))
		}
		b.files = append(b.files, w.Entry)
		if w.need == contents {
			bytes += w.Entry.Size
			b.bytes += w.Entry.Size
		}
		if !dir.isListed && !b.inLargeDir && w.Listing.Len() <= dir.files[w.need].count*maxListedPerOrdered {
			dir.isListed, b.list = true, true
		}
	}
}

// batchIn returns a batch that has room, in the directory of the window's listing.
func (w *window) batchIn(dir view.Node) *batch {
	if b := w.pending; b == nil || b.dir != dir || len(b.files) == maxFilesPerBatch || b.bytes >= maxBatchBytes {
		w.flush()
		w.pending = &batch{dir: dir, need: w.need, inLargeDir: w.Listing.Len() > largeDirectory}
	}
	return w.pending
}

func (w *window) flush() {
	if w.pending != nil {
		w.planner.send(w.pending)
	}
	w.pending = nil
}
