package tree_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/tree"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/harfs/view/viewtest"
	. "github.com/harmount/harmount/internal/hartest"
	"github.com/harmount/harmount/internal/lease"
)

// countingStore is the local disk under another name.
type countingStore struct {
	store.Local
	indexOpens, calls atomic.Int32
	isDown            atomic.Bool
	isRemote          bool
}

func (s *countingStore) Features() store.Features {
	return store.Features{Concurrency: 1, Remote: s.isRemote}
}

func (s *countingStore) outage() error {
	if !s.isDown.Load() {
		return nil
	}
	time.Sleep(time.Minute)
	return store.ErrTimeout
}

func (s *countingStore) List(ctx context.Context, dir string) ([]store.Info, error) {
	if err := s.outage(); err != nil {
		return nil, err
	}
	return s.Local.List(ctx, dir)
}

func (s *countingStore) Connect(_, _, path string) (store.Location, error) {
	return store.Location{Store: s, Path: path}, nil
}

func (s *countingStore) Stat(ctx context.Context, path string) (store.Info, error) {
	s.calls.Add(1)
	if err := s.outage(); err != nil {
		return store.Info{}, err
	}
	return s.Local.Stat(ctx, path)
}

func (s *countingStore) Open(ctx context.Context, path string, info store.Info) (store.File, error) {
	if strings.HasSuffix(path, "/_index") {
		s.indexOpens.Add(1)
	}
	return s.Local.Open(ctx, path, info)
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
	v, err := tree.Open("test://host"+dir, harfs.Options{Remote: s, NoWatch: true}, budget)
	Check(t, err)
	t.Cleanup(func() { v.Close() })
	return dir, s, v
}

func TestConforms(t *testing.T) {
	for _, budget := range []int64{0, 1} {
		dir, _, v := open(t, 2, budget)
		Put(t, dir+"/d/plain", "text")
		viewtest.Test(t, v, map[string]string{"0.har/f": "0", "1.har/f": "1", "d/plain": "text"})
	}
}

func TestNoLinkIsFollowed(t *testing.T) {
	dir, outside := TempDir(t), TempDir(t)
	Put(t, outside+"/secret", "s")
	write(t, dir+"/a.har", "x")
	Put(t, dir+"/d/secret", "x")
	v := Must(tree.Open(dir, harfs.Options{}, 0))
	defer v.Close()
	swapped := Must(view.Resolve(t.Context(), v, "d"))
	Check(t, errors.Join(os.RemoveAll(dir+"/d"), os.Symlink(outside, dir+"/d"), os.Remove(dir+"/a.har/part-0"), os.Symlink(outside+"/secret", dir+"/a.har/part-0")))
	_, found, _ := v.Lookup(t.Context(), swapped.Node, "secret")
	Equal(t, "found through a directory that became a link", found, false)
	_, err := view.FS{View: v}.ReadFile("a.har/f")
	Mentions(t, err, "part-0 is a symbolic link")
}

// lagging is a store whose listings give a file's size as 1, as HDFS does for one that is open.
type lagging struct{ countingStore }

func (s *lagging) Connect(_, _, path string) (store.Location, error) {
	return store.Location{Store: s, Path: path}, nil
}

func (s *lagging) List(ctx context.Context, dir string) ([]store.Info, error) {
	infos, err := s.Local.List(ctx, dir)
	for i := range infos {
		infos[i].Size, infos[i].Unconfirmed = 1, true
	}
	return infos, err
}

func TestAnUnconfirmedSizeIsNeverUsed(t *testing.T) {
	dir := TempDir(t)
	Put(t, dir+"/f", "the whole file")
	v := Must(tree.Open("test://host"+dir, harfs.Options{Remote: new(lagging)}, 0))
	defer v.Close()
	var listed view.Attr
	Must(v.List(t.Context(), view.Root)).Entry(0, &listed)
	Equal(t, "unsized", listed.Unsized, true)
	Equal(t, "peeked", v.Peek(listed.Node, make([]byte, 1)), false)
	Equal(t, "read", Must(v.Read(t.Context(), listed.Node, make([]byte, 100), 0)), 14)
	viewtest.Test(t, v, map[string]string{"f": "the whole file"})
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
		member := Must(view.Resolve(t.Context(), v, "0.har/f"))
		read := func() (string, error) {
			Must(view.Resolve(t.Context(), v, "1.har/f")) // pushes the other index out
			data := make([]byte, 10)
			n, err := v.Read(t.Context(), member.Node, data, 0)
			return string(data[:n]), err
		}
		Equal(t, "after its index was dropped", Must(read()), "0")
		Equal(t, "loads", s.indexOpens.Load(), 3)
		write(t, dir+"/0.har", "X")
		synctest.Sleep(lease.WorkingSetIdleTime)
		Must(view.Resolve(t.Context(), v, "2.har/f"))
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
	member := Must(view.Resolve(t.Context(), v, "0.har/f"))
	Must(v.Read(t.Context(), member.Node, make([]byte, 1), 0))
	Equal(t, "while loaded", fmt.Sprint(v.Peek(member.Node, make([]byte, 1)), " ", v.Path(member.Node)), "true 0.har/f")
	Must(view.Resolve(t.Context(), v, "1.har/f"))
	Equal(t, "once dropped", fmt.Sprint(v.Peek(member.Node, make([]byte, 1)), " ", v.Path(member.Node)), "false 0.har")
	Equal(t, "loads", s.indexOpens.Load(), 2)
}

func TestOnlyAScanOfRemoteArchivesOpensOthers(t *testing.T) {
	for _, c := range []struct {
		listed   string
		isRemote bool
		budget   int64
		opened   int32
	}{
		{"01", true, 0, 2},
		{"024", true, 0, 3},
		{"012", true, 0, 6},
		{"987", true, 0, 6},
		{"0123456789", true, 0, 10},
		{"012", false, 0, 3},
		{"012", true, 1000, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, s, v := open(t, 10, c.budget)
			s.isRemote = c.isRemote
			files := view.FS{View: v}
			Must(files.ReadDir("."))
			for _, digit := range c.listed {
				Must(files.ReadDir(string(digit) + ".har"))
			}
			synctest.Wait()
			Equal(t, fmt.Sprint("indexes read for ", c), s.indexOpens.Load(), c.opened)
		})
	}
}

func TestAnOutageIsWaitedOutOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, s, v := open(t, 1, 0)
		Must(view.Resolve(t.Context(), v, "0.har/f"))
		time.Sleep(time.Hour)
		s.isDown.Store(true)
		start := time.Now()
		Must(v.Attr(t.Context(), view.Root))
		Must(v.Attr(t.Context(), view.Root))
		_, _, err := v.Lookup(t.Context(), view.Root, "0.har")
		Equal(t, "error", err, store.ErrTimeout)
		Equal(t, "wait", time.Since(start), time.Second+time.Minute)
	})
}
