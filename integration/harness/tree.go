package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/harmount/harmount/internal/hartest"
)

// A Warehouse is a directory in some store, for the tests that trees must pass on every store.
type Warehouse struct {
	Source string
	// Upload copies a local file or directory to name, in place of what is there.
	Upload func(local, name string)
	Remove func(name string)
}

func (w Warehouse) archive(t *testing.T, name string, members ...hartest.Member) {
	w.Upload(hartest.Archive(t, members...), name)
}

func (w Warehouse) file(t *testing.T, name, text string) {
	local := hartest.TempDir(t) + "/file"
	hartest.Put(t, local, text)
	w.Upload(local, name)
}

// TestTreeView checks what a tree shows.
func (w Warehouse) TestTreeView(t *testing.T) {
	w.archive(t, "t/ds=1/data.har", hartest.File("a", "one\n"), hartest.File("sub/empty", ""))
	w.archive(t, "t/ds=2/data.har", hartest.File("a", "two\n"), hartest.File("sub/empty", ""))
	w.file(t, "t/README", "plain\n")
	w.file(t, "broken.har/part-0", "no index")
	mnt := Mount(t, "--tree", "--index-memory=1", w.Source+"/")
	hartest.Equal(t, "grep", Sh(t, "grep -r . t").In(mnt).OK(), "t/README:plain\nt/ds=1/data.har/a:one\nt/ds=2/data.har/a:two\n")
	Sh(t, "ls -l").In(mnt).OK()
	hartest.Mentions(t, Cmd(t, "ls", mnt+"/broken.har").Result().Stderr, "Input/output error")
	hartest.Mentions(t, Log(t), "broken.har/_index is missing")

	const inodes = `find t -printf '%i %p\n'`
	first := Sh(t, inodes).In(mnt).OK()
	hartest.Equal(t, "repeated inode numbers", Sh(t, inodes+" | cut -d' ' -f1 | sort | uniq -d").In(mnt).OK(), "")
	hartest.Equal(t, "inode numbers on another mount", Sh(t, "cat t/ds=2/data.har/a >/dev/null; "+inodes).In(Mount(t, "--tree", w.Source)).OK(), first)

	listed := Cmd(t, "har", "ls", "--tree", "-R", w.Source).Result()
	hartest.Equal(t, "har ls", listed.Stdout, "broken.har\n"+Sh(t, "find t").In(mnt).OK())
	hartest.Equal(t, "its exit", listed.Code, 1)
	hartest.Mentions(t, listed.Stderr, "broken.har/_index is missing")
}

// TestTreeIsAlive checks that changes show, and never as a mixture.
func (w Warehouse) TestTreeIsAlive(t *testing.T) {
	const size = 6 << 20
	version := func(fill string) []hartest.Member {
		return []hartest.Member{hartest.File("big", strings.Repeat(fill, size)), hartest.File("d/only-"+fill, fill)}
	}
	w.archive(t, "replaced.har", version("o")...)
	w.archive(t, "removed.har", hartest.File("f", "x"))
	w.file(t, "notes", "old")
	late := hartest.Archive(t, hartest.File("f", "complete"))
	w.Upload(late+"/part-0", "late.har/part-0")
	mnt := Mount(t, "--tree", w.Source)
	const look = `{ ls . replaced.har/d; cat notes late.har/f added.har/f removed.har/f; head -c1 replaced.har/big; } 2>/dev/null | xargs || true`
	hartest.Equal(t, "before", Sh(t, look).In(mnt).OK(), ".: late.har notes removed.har replaced.har replaced.har/d: only-o oldxo\n")
	open := hartest.Must(os.Open(mnt + "/replaced.har/big"))
	defer open.Close()

	w.archive(t, "replaced.har", version("n")...)
	w.archive(t, "added.har", hartest.File("f", "+"))
	w.Remove("removed.har")
	w.file(t, "notes", "new")
	w.Upload(late+"/_index", "late.har/_index")
	w.Upload(late+"/_masterindex", "late.har/_masterindex")
	Eventually(t, "the changes show", func() bool {
		return Sh(t, look).In(mnt).OK() == ".: added.har late.har notes replaced.har replaced.har/d: only-n newcomplete+n\n"
	})
	data := make([]byte, size)
	if n, err := open.ReadAt(data, 0); strings.Trim(string(data[:n]), "o") != "" || n < size && !strings.Contains(fmt.Sprint(err), "read ") {
		t.Errorf("the open file gave %d bytes, %v", n, err)
	}
}

// TestTreeOfManyArchives checks a tree that is far past its budgets.
func (w Warehouse) TestTreeOfManyArchives(t *testing.T, count int) {
	local := hartest.TempDir(t)
	var want []string
	for i := range count {
		want = append(want, fmt.Sprintf("%05d\n", i))
		members := []hartest.Member{hartest.File("f", want[i])}
		hartest.Check(t, hartest.Write(fmt.Sprintf("%s/%05d.har", local, i), slices.Values(members)))
	}
	var many []hartest.Member
	for i := range 1000 {
		many = append(many, hartest.File(fmt.Sprint(i), fmt.Sprint("member ", i)))
	}
	w.Upload(local, "days")
	w.archive(t, "many.har", many...)
	mnt := MountPoint(t)
	Sh(t, `ulimit -n 256; harmount --tree --index-memory=100kB "$1" "$2"`, w.Source, mnt).OK()

	var held []*os.File
	for _, m := range many {
		held = append(held, hartest.Must(os.Open(filepath.Join(mnt, "many.har", m.Path))))
	}
	hartest.Equal(t, "one member of each", Sh(t, `cat days/*/f`).In(mnt).OK(), strings.Join(want, ""))
	var readers sync.WaitGroup
	for i, f := range held {
		readers.Go(func() {
			defer f.Close()
			data := make([]byte, 100)
			n, _ := f.Read(data)
			hartest.Equal(t, "a file held open meanwhile", string(data[:n]), string(many[i].Data))
		})
	}
	readers.Wait()
	hartest.Equal(t, "log", Log(t), "")
}
