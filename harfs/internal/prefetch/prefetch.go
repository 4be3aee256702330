// Package prefetch reads small files ahead of a program that goes through a view
// in order, as with fs.WalkDir. Fetching and checking them then takes other cores, and not its own.
package prefetch

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/harmount/harmount/harfs/internal/cursor"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/flight"
)

const (
	filesForScan = 3
	// A load takes as many files as the scan has read so far, up to these limits.
	maxFilesPerLoad = 256
	loadSize        = 1 << 20
	loadsAhead      = 4
)

// A View is another, whose files must never change, with read-ahead.
type View struct {
	view.View

	mu       sync.Mutex
	isClosed bool
	last     view.Node    // the file that was read last
	expected view.Node    // the one after it, while no loads are under way
	streak   int          // files read in order
	end      cursor.Place // of the last load
	loads    []*load
}

// A load is consecutive files that one goroutine reads into one buffer.
type load struct {
	files   []file
	buffer  *[loadSize]byte
	reading *flight.Call
	used    int
	current int // the file that was asked for last
}

type file struct {
	node     view.Node
	offset   int64 // in its part
	data     []byte
	isFilled bool
}

var buffers = sync.Pool{New: func() any { return new([loadSize]byte) }}

func isWorthLoading(entry *view.Attr) bool {
	return entry.Mode.IsRegular() && entry.Size > 0 && entry.Size <= loadSize && !entry.Unsized
}

// Read implements view.View. Callers who read side by side keep the cores busy
// themselves, so they do not wait for one another here.
func (v *View) Read(ctx context.Context, node view.Node, p []byte, off int64) (int, error) {
	if off >= 0 && v.mu.TryLock() {
		data := v.loaded(ctx, node)
		n := copy(p, data[min(off, int64(len(data))):])
		v.mu.Unlock()
		if data != nil {
			return n, nil
		}
	}
	return v.View.Read(ctx, node, p, off)
}

// loaded returns all of a file, or nil if the caller must read it.
func (v *View) loaded(ctx context.Context, node view.Node) []byte {
	isNew := node != v.last
	v.last = node
	for i, l := range v.loads {
		f := l.find(node)
		if f == nil {
			continue
		}
		if isNew {
			l.used++
			v.streak++
		}
		// A reader who passes over most files gets no more of them.
		isWasted := slices.ContainsFunc(v.loads[:i], func(l *load) bool { return 2*l.used < len(l.files) })
		v.drop(i)
		if isWasted {
			v.streak = 0
		}
		if i > 0 && v.streak >= filesForScan {
			v.loadMore(ctx)
		}
		select {
		case <-l.reading.Done():
		case <-ctx.Done():
			return nil
		}
		if !f.isFilled {
			return nil
		}
		return f.data
	}
	if isNew && !v.isClosed {
		v.missed(ctx, node)
	}
	return nil
}

func (l *load) find(node view.Node) *file {
	for i := l.current; i < len(l.files); i++ {
		if l.files[i].node == node {
			l.current = i
			return &l.files[i]
		}
	}
	return nil
}

func (v *View) missed(ctx context.Context, node view.Node) {
	entry, err := v.Attr(ctx, node)
	if err != nil || !isWorthLoading(&entry) {
		return
	}
	v.drop(len(v.loads))
	if node != v.expected {
		v.streak = 0
	}
	v.streak++
	v.end = cursor.At(&entry, cursor.Forwards)
	if v.streak >= filesForScan {
		v.loadMore(ctx)
	} else if c := (cursor.Cursor{View: v.View, Place: v.end}); nextFile(ctx, &c) {
		v.expected = c.Entry.Node
	}
}

func nextFile(ctx context.Context, c *cursor.Cursor) bool {
	for c.Next(ctx) {
		if isWorthLoading(&c.Entry) {
			return true
		}
		if c.Entry.Mode.IsDir() {
			c.Enter(ctx, c.Entry.Node)
		}
	}
	return false
}

func (v *View) loadMore(ctx context.Context) {
	for len(v.loads) < min(v.streak, loadsAhead) {
		l := &load{buffer: buffers.Get().(*[loadSize]byte)}
		c, room := cursor.Cursor{View: v.View, Place: v.end}, l.buffer[:]
		for len(l.files) < min(v.streak, maxFilesPerLoad) && nextFile(ctx, &c) && c.Entry.Size <= int64(len(room)) {
			l.files = append(l.files, file{node: c.Entry.Node, offset: c.Entry.Offset, data: room[:c.Entry.Size]})
			room, v.end = room[c.Entry.Size:], c.Place
		}
		if len(l.files) == 0 {
			buffers.Put(l.buffer)
			return
		}
		l.reading = flight.Start(func(ctx context.Context) error { return l.read(ctx, v.View) })
		v.loads = append(v.loads, l)
	}
}

// read goes in the order in which the bytes lie, and leaves any error for the caller's own read to meet.
func (l *load) read(ctx context.Context, v view.View) error {
	files := make([]*file, len(l.files))
	for i := range files {
		files[i] = &l.files[i]
	}
	slices.SortFunc(files, func(a, b *file) int { return cmp.Compare(a.offset, b.offset) })
	for _, f := range files {
		n, err := v.Read(ctx, f.node, f.data, 0)
		if err != nil {
			return err
		}
		f.isFilled = n == len(f.data)
	}
	return nil
}

// drop ends the first loads.
func (v *View) drop(count int) {
	for _, l := range v.loads[:count] {
		if l.reading.Ended() {
			buffers.Put(l.buffer)
		}
		l.reading.Leave()
	}
	v.loads = slices.Delete(v.loads, 0, count)
}

// Close ends the read-ahead. Reads go to the other view from then on.
func (v *View) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.isClosed = true
	v.drop(len(v.loads))
}
