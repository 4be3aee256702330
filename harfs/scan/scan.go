package scan

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/parallel"
)

const (
	// BufferSize is the most bytes that a scan reads at a time.
	BufferSize = 2 << 20

	filesPerBatch = 256
	maxWorkers    = 16
)

// A File is what a scan needs to know of a regular file.
type File struct {
	Node, Parent view.Node
	Size         int64
	archive      view.Node
	part         string
	offset       int64
}

// FileOf returns the File that attr describes.
func FileOf(attr *view.Attr) File {
	return File{attr.Node, attr.Parent, attr.Size, attr.Archive, attr.Part, attr.Offset}
}

// inPartOrder compares files by where their bytes lie.
func inPartOrder(a, b File) int {
	if a.archive != b.archive {
		return cmp.Compare(a.archive, b.archive)
	}
	if a.part != b.part {
		return strings.Compare(a.part, b.part)
	}
	return cmp.Compare(a.offset, b.offset)
}

// SortByPart puts items in the order in which their files' bytes lie. Files that are no members keep their order.
func SortByPart[T any](items []T, fileOf func(*T) *File) {
	// Sorting small keys spares moving large items about, and comparing the names of parts.
	type key struct {
		offset         int64
		part, position int32
	}
	var parts []File // one of each
	numbers := map[File]int32{}
	keys := make([]key, len(items))
	var last File
	for i := range items {
		file := fileOf(&items[i])
		keys[i] = key{offset: file.offset, position: int32(i)}
		part := File{archive: file.archive, part: file.part}
		if i > 0 && part == last {
			keys[i].part = keys[i-1].part
			continue
		}
		if _, isKnown := numbers[part]; !isKnown {
			numbers[part], parts = int32(len(parts)), append(parts, part)
		}
		keys[i].part, last = numbers[part], part
	}
	ranks := make([]int, len(parts))
	slices.SortFunc(parts, inPartOrder)
	for rank, part := range parts {
		ranks[numbers[part]] = rank
	}
	slices.SortFunc(keys, func(a, b key) int {
		switch {
		case a.part != b.part:
			return ranks[a.part] - ranks[b.part]
		case a.offset != b.offset:
			return cmp.Compare(a.offset, b.offset)
		}
		return int(a.position - b.position)
	})
	// Each cycle of the permutation is followed in place, as a copy would be fresh memory.
	for start := range keys {
		first, to := items[start], start
		for from := int(keys[to].position); from != start; from = int(keys[to].position) {
			items[to], keys[to].position, to = items[from], int32(to), from
		}
		items[to], keys[to].position = first, int32(to)
	}
}

// Workers returns how many workers suit a job that keeps the cores busy.
func Workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

// A Worker reads the files of a Parallel scan.
type Worker struct {
	view view.View
	job  *Job
	// Spare is a buffer for the caller's own use, as large as any piece that Read yields.
	Spare, buffer [BufferSize / 2]byte
}

// Read passes a whole file to use, one piece at a time.
func (w *Worker) Read(ctx context.Context, file view.Node, use func(piece []byte, off int64) error) error {
	for off := int64(0); ; off += int64(len(w.buffer)) {
		n, err := w.view.Read(ctx, file, w.buffer[:], off)
		if err == nil && n > 0 {
			err = use(w.buffer[:n], off)
		}
		if err != nil {
			return err
		}
		w.job.Advance(n)
		if n < len(w.buffer) {
			return ctx.Err()
		}
	}
}

// ReadAll is Read for a caller that wants all of a file. A large one is read ahead while use is at work.
func (w *Worker) ReadAll(ctx context.Context, file File, use func(piece []byte, off int64) error) error {
	const piecesAhead = 2
	if file.Size <= 2*BufferSize {
		return w.Read(ctx, file.Node, use)
	}
	for piece := range Stream(ctx, w.job, w.view, []File{file}, piecesAhead) {
		if piece.Err != nil {
			return piece.Err
		}
		if err := use(piece.Data, piece.Offset); err != nil {
			return err
		}
	}
	return nil
}

// Parallel hands the files to several workers, in batches that each lie in one
// directory. It goes through each part from start to end, and stops at the first error.
func Parallel(ctx context.Context, job *Job, v view.View, files []File, workers int, do func(context.Context, *Worker, []File) error) error {
	for _, file := range files {
		job.Expect(file.Size)
	}
	return parallel.Each(ctx, workers, batches(files), func(ctx context.Context, batch []File, w *Worker) error {
		w.view, w.job = v, job
		return do(ctx, w, batch)
	})
}

// batches reorders files.
func batches(files []File) (all [][]File) {
	slices.SortFunc(files, func(a, b File) int {
		if a.Parent != b.Parent {
			return cmp.Compare(a.Parent, b.Parent)
		}
		return cmp.Or(inPartOrder(a, b), cmp.Compare(a.Node, b.Node))
	})
	for len(files) > 0 {
		size := 1
		for size < min(len(files), filesPerBatch) && files[size].Parent == files[0].Parent {
			size++
		}
		all, files = append(all, files[:size]), files[size:]
	}
	slices.SortStableFunc(all, func(a, b []File) int { return inPartOrder(a[0], b[0]) })
	return all
}
