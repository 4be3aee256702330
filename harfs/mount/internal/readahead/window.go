package readahead

import (
	"context"

	"github.com/harmount/harmount/harfs/view"
)

// A window is the files, or the directories, that come next from a cursor and that the kernel does not have.
type window struct {
	walker
	planner *planner
	need    need
	pending *batch
}

func (p *planner) newWindow(from cursor, n need) *window {
	return &window{cursor: from, view: p.view, planner: p, need: n}
}

// findNext moves to the next entry that belongs in the window, or returns nil.
func (w *window) findNext(ctx context.Context) *view.Attr {
	for w.next(ctx) {
		switch {
		case !w.entry.Mode.IsDir():
			if w.need != listing && isWorthLoading(&w.entry) && !w.planner.directory(w.dir).isLoaded(w.position, w.need) {
				return &w.entry
			}
		case w.need == listing && !w.planner.directory(w.entry.Node).isListed:
			return &w.entry
		default:
			w.descend(ctx)
		}
	}
	return nil
}

// descend enters the directory at the cursor. If that holds only directories, no batch of files will list it, so it gets its own.
func (w *window) descend(ctx context.Context) {
	const ownLinks = 2 // the others are from subdirectories
	node, subdirs := w.entry.Node, int(w.entry.Links)-ownLinks
	if !w.enter(ctx, node) || !w.mayWait || w.listing.Len() > min(subdirs, largeDirectory) {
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
		w.planner.directory(w.entry.Node).isListed = true
		w.enter(ctx, w.entry.Node)
	} else {
		w.planner.directory(w.dir).setLoaded(w.position, w.need)
	}
}

// fill orders that many files, or directories with as much in them.
func (w *window) fill(ctx context.Context, size int) {
	defer w.flush()
	for left, bytes := size, int64(0); left > 0 && bytes < maxWindowBytes && w.findNext(ctx) != nil; left-- {
		node := w.entry.Node
		w.leaveOut(ctx)
		if w.need == listing {
			if w.dir == node && w.listing.Len() <= size*maxListedPerOrdered {
				w.batchIn(node).list = true
				left -= w.listing.Len() / entriesPerFile
			}
			continue
		}
		// Decoding here, and not when the helper asks, leaves the mount free to answer.
		if view.Complete(ctx, w.view, &w.entry) != nil || !isWorthLoading(&w.entry) {
			continue
		}
		b, dir := w.batchIn(w.dir), w.planner.directory(w.dir)
		if b.files == nil {
			b.files = make([]view.Attr, 0, min(left, w.listing.Len(), maxFilesPerBatch))
		}
		b.files = append(b.files, w.entry)
		if w.need == contents {
			bytes += w.entry.Size
			b.bytes += w.entry.Size
		}
		if !dir.isListed && !b.inLargeDir && w.listing.Len() <= dir.files[w.need].count*maxListedPerOrdered {
			dir.isListed, b.list = true, true
		}
	}
}

// batchIn returns a batch that has room, in the directory of the window's listing.
func (w *window) batchIn(dir view.Node) *batch {
	if b := w.pending; b == nil || b.dir != dir || len(b.files) == maxFilesPerBatch || b.bytes >= maxBatchBytes {
		w.flush()
		w.pending = &batch{dir: dir, need: w.need, inLargeDir: w.listing.Len() > largeDirectory}
	}
	return w.pending
}

func (w *window) flush() {
	if w.pending != nil {
		w.planner.send(w.pending)
	}
	w.pending = nil
}
