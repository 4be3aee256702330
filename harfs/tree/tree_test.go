package tree_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/tree"
	"github.com/harmount/harmount/harfs/view"
	. "github.com/harmount/harmount/internal/hartest"
)

// countingStore is the local disk under another name.
type countingStore struct {
	store.Local
	indexOpens, calls atomic.Int32
	isDown            atomic.Bool
}

func (s *countingStore) outage() error {
	if !s.isDown.Load() {
		return nil
	}
	time.Sleep(time.Minute)
	return os.ErrDeadlineExceeded
}

func (s *countingStore) List(dir string) ([]store.Info, error) {
	if err := s.outage(); err != nil {
		return nil, err
	}
	return s.Local.List(dir)
}

func (s *countingStore) Connect(_, _, path string) (store.Location, error) {
	return store.Location{Store: s, Path: path}, nil
}

func (s *countingStore) Stat(path string) (store.Info, error) {
	s.calls.Add(1)
	if err := s.outage(); err != nil {
		return store.Info{}, err
	}
	return s.Local.Stat(path)
}

func (s *countingStore) Open(path string, info store.Info) (store.File, error) {
	if strings.HasSuffix(path, "/_index") {
		s.indexOpens.Add(1)
	}
	return s.Local.Open(path, info)
}

func write(t *testing.T, dir, data string) {
	Check(t, os.RemoveAll(dir))
	Check(t, Write(dir, slices.Values([]Member{File("f", data)})))
}

func open(t *testing.T, archives int, budget int64) (dir string, s *countingStore, v *tree.Tree) {
	dir, s = TempDir(t), new(countingStore)
	for i := range archives {
		write(t, fmt.Sprintf("%s/%d.har", dir, i), fmt.Sprint(i))
	}
	v, err := tree.Open("test://host"+dir, harfs.Options{Remote: s}, budget)
	Check(t, err)
	t.Cleanup(func() { v.Close() })
	return dir, s, v
}

func TestAsFS(t *testing.T) {
	dir, _, v := open(t, 3, 0)
	Put(t, dir+"/d/plain", "text")
	Check(t, fstest.TestFS(view.FS{View: v}, "0.har/f", "2.har/f", "d/plain"))
}

func TestIndexesLoadOnceAndOnlyOnUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, s, v := open(t, 200, 0)
		files := view.FS{View: v}
		for _, entry := range Must(files.ReadDir(".")) {
			Must(files.Stat(entry.Name()))
		}
		Equal(t, "indexes read for ls -l", s.indexOpens.Load(), 0)
		Equal(t, "calls for each entry", s.calls.Load()/200, 0)
		var readers sync.WaitGroup
		for range 50 {
			readers.Go(func() { Equal(t, "f", string(Must(files.ReadFile("7.har/f"))), "7") })
		}
		readers.Wait()
		Equal(t, "indexes read", s.indexOpens.Load(), 1)
	})
}

func TestNodesOutliveTheirIndexButNotTheirArchive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, s, v := open(t, 3, 1)
		member := Must(view.Resolve(v, "0.har/f"))
		read := func() (string, error) {
			Must(view.Resolve(v, "1.har/f")) // pushes the other index out
			data := make([]byte, 10)
			n, err := v.Read(member.Node, data, 0)
			return string(data[:n]), err
		}
		Equal(t, "after its index was dropped", Must(read()), "0")
		Equal(t, "loads", s.indexOpens.Load(), 3)
		write(t, dir+"/0.har", "X")
		_, err := read()
		Equal(t, "after a replacement", err, view.ErrGone)
	})
}

// The clock is fake, so the bound is exact.
func TestChangesShowWithinThreeSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, _, v := open(t, 2, 0)
		files := view.FS{View: v}
		Put(t, dir+"/plain", "old")
		look := func() (seen string) {
			for _, name := range Must(fs.Glob(files, "*")) {
				data, _ := files.ReadFile(strings.Replace(name, ".har", ".har/f", 1))
				seen += name + "=" + string(data) + " "
			}
			return seen
		}
		Equal(t, "before", look(), "0.har=0 1.har=1 plain=old ")
		Put(t, dir+"/0.har/part-0", "X")
		Check(t, os.Rename(dir+"/1.har", dir+"/2.har"))
		Put(t, dir+"/plain", "new")
		time.Sleep(3 * time.Second)
		Equal(t, "after", look(), "0.har=X 2.har=1 plain=new ")
		nodes, _ := v.Totals()
		Equal(t, "nodes kept", nodes, 4)
	})
}

// Both are called while a reader waits, perhaps for an error from that very store.
func TestPeekAndPathLoadNoIndex(t *testing.T) {
	_, s, v := open(t, 2, 1)
	member := Must(view.Resolve(v, "0.har/f"))
	Must(v.Read(member.Node, make([]byte, 1), 0))
	Equal(t, "while loaded", fmt.Sprint(v.Peek(member.Node, make([]byte, 1)), " ", v.Path(member.Node)), "true 0.har/f")
	Must(view.Resolve(v, "1.har/f"))
	Equal(t, "once dropped", fmt.Sprint(v.Peek(member.Node, make([]byte, 1)), " ", v.Path(member.Node)), "false 0.har")
	Equal(t, "loads", s.indexOpens.Load(), 2)
}

func TestAnOutageIsWaitedOutOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, s, v := open(t, 1, 0)
		Must(view.Resolve(v, "0.har/f"))
		time.Sleep(time.Hour)
		s.isDown.Store(true)
		start := time.Now()
		Must(v.Attr(view.Root))
		Must(v.Attr(view.Root))
		_, _, err := v.Lookup(view.Root, "0.har")
		Equal(t, "error", err, os.ErrDeadlineExceeded)
		Equal(t, "wait", time.Since(start), time.Second+time.Minute)
	})
}
