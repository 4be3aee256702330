package readahead

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/view"
	. "github.com/harmount/harmount/internal/hartest"
)

// A kernel stands for the kernel's caches, with a helper that takes no time.
type kernel struct {
	t       *testing.T
	view    view.View
	planner *planner
	cached  map[miss]bool
	// What was loaded ahead, and the requests that readers had to make.
	loaded, misses [needs]int
}

func newKernel(t *testing.T, count int, pathOf func(i int) string) (k *kernel, files, dirs []string) {
	var members []Member
	for i := range count {
		members = append(members, File(pathOf(i), "x"))
	}
	a := Must(harfs.Open(Archive(t, members...)))
	t.Cleanup(func() { a.Close() })
	k = &kernel{t: t, view: a.View, cached: map[miss]bool{}}
	k.planner = newPlanner(a.View, func(b *batch) {
		if b.list {
			k.cached[miss{b.dir, listing}] = true
		}
		for _, file := range b.files {
			Equal(t, file.Name+" is ordered twice", k.cached[miss{file.Node, b.need}], false)
			k.cached[miss{file.Node, attributes}], k.cached[miss{file.Node, b.need}] = true, true
			k.loaded[b.need]++
		}
	})
	Check(t, view.Walk(t.Context(), a.View, view.Entry{Path: ".", Node: view.Root}, func(e *view.Entry, _ error) error {
		if e.Mode.IsDir() {
			dirs = append(dirs, e.Path)
		} else {
			files = append(files, e.Path)
		}
		return nil
	}))
	return k, files, dirs
}

// use goes through files or directories. A file is looked up before it is read.
func (k *kernel) use(wanted need, names ...string) {
	for _, name := range names {
		node := Must(view.Resolve(k.t.Context(), k.view, name)).Node
		for n := min(wanted, attributes); n <= wanted; n++ {
			if m := (miss{node, n}); !k.cached[m] {
				k.cached[m] = true
				k.misses[n]++
				k.planner.observe(k.t.Context(), m)
			}
		}
	}
}

const fileCount = 12_000

var shapes = map[string]func(int) string{
	"flat":        func(i int) string { return fmt.Sprint(i) },
	"40 in each":  func(i int) string { return fmt.Sprintf("%d/%d/%d", i/400, i/40, i) },
	"one in each": func(i int) string { return fmt.Sprintf("%d/%d/f", i/100, i) },
	"files amid dirs": func(i int) string {
		return fmt.Sprintf("%d/%d%s", i/50, i%50/5, []string{"", "a/f", "a/g", "b", "c"}[i%5])
	},
}

func TestAFullPassInAnyOrderSeldomMisses(t *testing.T) {
	for order, c := range map[string]struct {
		arrange func(files []string) []string
		most    int
	}{
		"forwards":  {func(files []string) []string { return files }, fileCount / 200},
		"backwards": {func(files []string) []string { slices.Reverse(files); return files }, fileCount / 200},
		"four readers": {func(files []string) (mixed []string) {
			for i := range files {
				mixed = append(mixed, files[i%4*len(files)/4+i/4])
			}
			return mixed
		}, fileCount / 100},
		"shuffled": {func(files []string) []string {
			rand.New(rand.NewPCG(1, 0)).Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
			return files
		}, fileCount / 10},
	} {
		for shape, pathOf := range shapes {
			for wanted, unwanted := range map[need]need{contents: attributes, attributes: contents} {
				k, files, _ := newKernel(t, fileCount, pathOf)
				k.use(wanted, c.arrange(files)...)
				// A file whose attributes were loaded alone can no longer be stored.
				if k.misses[wanted] > c.most || k.loaded[unwanted] > 0 {
					t.Errorf("%s, %s, need %d: missed %v, loaded %v", order, shape, wanted, k.misses, k.loaded)
				}
			}
		}
	}
}

func TestReadsElsewhereDoNotHideAScanOfAttributes(t *testing.T) {
	k, files, _ := newKernel(t, fileCount, shapes["40 in each"])
	for i, name := range files[:fileCount/2] {
		k.use(attributes, name)
		// These miss each time, as if the kernel had dropped the file.
		k.planner.observe(t.Context(), miss{Must(view.Resolve(t.Context(), k.view, files[fileCount-1-i%2*5000])).Node, contents})
	}
	if k.misses[attributes] > fileCount/20 {
		t.Errorf("missed %v", k.misses)
	}
}

func TestListingAloneLoadsNoFile(t *testing.T) {
	k, _, dirs := newKernel(t, fileCount, shapes["40 in each"])
	k.use(listing, dirs...)
	if k.loaded != [needs]int{} || k.misses[listing] > len(dirs)/10 {
		t.Errorf("loaded %v, and %d of %d directories missed", k.loaded, k.misses[listing], len(dirs))
	}
}

func TestLittleReadingLoadsLittle(t *testing.T) {
	for shape, pathOf := range shapes {
		for read, most := range map[int]int{1: 0, 2: 0, 3: firstWindow, 1000: 2500} {
			k, files, _ := newKernel(t, fileCount, pathOf)
			k.use(contents, files[5000:][:read]...)
			if k.loaded[contents] > most {
				t.Errorf("%s: reading %d files loaded %d", shape, read, k.loaded[contents])
			}
		}
		k, files, _ := newKernel(t, fileCount, pathOf)
		for i := 0; i < len(files); i += 400 {
			k.use(contents, files[i])
		}
		Equal(t, shape+": loaded for a thin sample", k.loaded, [needs]int{})
	}
}
