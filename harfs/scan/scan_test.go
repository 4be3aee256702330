package scan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/harmount/harmount/harfs/view"
)

func TestSortByPartIsAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for count := range 300 {
		files := make([]File, count)
		for i := range files {
			files[i] = File{Node: view.Node(i), archive: view.Node(random.IntN(3)), part: []string{"", "b", "a"}[random.IntN(3)], offset: random.Int64N(20)}
		}
		want := slices.Clone(files)
		slices.SortStableFunc(want, inPartOrder)
		SortByPart(files, func(f *File) *File { return f })
		if !slices.Equal(files, want) {
			t.Fatalf("got %v, want %v", files, want)
		}
	}
}
