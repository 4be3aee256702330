package prefetch_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/internal/prefetch"
	"github.com/harmount/harmount/harfs/view"
	. "github.com/harmount/harmount/internal/hartest"
)

type countingView struct {
	view.View
	reads atomic.Int32
}

func (v *countingView) Read(ctx context.Context, file view.Node, p []byte, off int64) (int, error) {
	v.reads.Add(1)
	return v.View.Read(ctx, file, p, off)
}

func members(count int, sizeOf func(i int) int) (all []Member) {
	for i := range count {
		all = append(all, File(fmt.Sprintf("%02d/%04d", i/70, i), string(Pattern(uint64(i), sizeOf(i)))))
	}
	return all
}

func TestOnlyWhatAWalkGoesOnToReadIsLoaded(t *testing.T) {
	all := members(3000, func(int) int { return 10 })
	archive := Archive(t, all...)
	for name, c := range map[string]struct {
		isRead      func(i int) bool
		least, most int32
	}{
		"two":                 {func(i int) bool { return i < 2 }, 2, 2},
		"every other":         {func(i int) bool { return i%2 == 0 }, 1500, 1500},
		"the first hundred":   {func(i int) bool { return i < 100 }, 110, 500},
		"a few, then a tenth": {func(i int) bool { return i < 20 || i%10 == 0 }, 318, 450},
		"all":                 {func(int) bool { return true }, 3000, 3000},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := Must(harfs.Options{NoWatch: true}.Open(archive))
			defer a.Close()
			counted := &countingView{View: a.View}
			files := view.FS{View: &prefetch.View{View: counted}}
			for i, m := range all {
				if c.isRead(i) {
					Equal(t, m.Path, string(Must(files.ReadFile(m.Path))), string(m.Data))
					synctest.Wait()
				}
			}
			if reads := counted.reads.Load(); reads < c.least || reads > c.most {
				t.Errorf("%s: %d reads, want %d to %d", name, reads, c.least, c.most)
			}
		})
	}
}

func TestWalksSideBySideGetTheRightBytes(t *testing.T) {
	all := members(600, func(i int) int { return []int{0, 1, 700, 5000, 90_000}[i%5] + i/599<<21 })
	a := Must(harfs.Open(Archive(t, all...)))
	defer a.Close()
	for walkers := range uint64(4) {
		var running sync.WaitGroup
		for seed := range walkers + 1 {
			running.Go(func() {
				random := rand.New(rand.NewPCG(walkers, seed))
				for i := 0; i < len(all); i += 1 + random.IntN(100)/98*random.IntN(30) {
					m := all[i]
					off := random.IntN(len(m.Data) + 1)
					rest := make([]byte, len(m.Data)+1)
					n, _ := Must(a.Open(m.Path)).(*view.File).ReadAt(rest, int64(off))
					if string(rest[:n]) != string(m.Data[off:]) || string(Must(a.ReadFile(m.Path))) != string(m.Data) {
						t.Errorf("%s has wrong bytes", m.Path)
					}
				}
			})
		}
		running.Wait()
	}
}

func TestAWalkMeetsDamageAndCloseWhereTheyAre(t *testing.T) {
	all := members(400, func(int) int { return 512 })
	archive := Archive(t, all...)
	Check(t, AddChecksums(archive))
	FlipByte(t, archive+"/part-0", 200*512)
	a := Must(harfs.Open(archive))
	for i, m := range all[:300] {
		data, err := a.ReadFile(m.Path)
		if i == 200 {
			Mentions(t, err, "checksum")
		} else {
			Equal(t, m.Path, string(data), string(m.Data))
		}
	}
	Check(t, a.Close())
	_, err := a.ReadFile(all[300].Path)
	Mentions(t, err, fs.ErrClosed.Error())
}
