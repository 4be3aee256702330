package index_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/harmount/harmount/index"
	. "github.com/harmount/harmount/internal/hartest"
)

func readIndexFiles(archive string) (master, text string) {
	return string(Must(os.ReadFile(filepath.Join(archive, index.MasterFile)))), string(Must(os.ReadFile(filepath.Join(archive, index.IndexFile))))
}

// entriesOf parses version 3 with none of the code under test.
func entriesOf(text string) (entries []index.Entry) {
	decode := func(s string) string { return Must(url.QueryUnescape(s)) }
	number := func(s string) int64 { return Must(strconv.ParseInt(s, 10, 64)) }
	for line := range strings.Lines(text) {
		f := strings.Fields(line)
		e, props := index.Entry{Path: decode(f[0]), Dir: f[1] == "dir"}, f[2]
		if e.Dir {
			for _, name := range f[5:] {
				e.Children = append(e.Children, decode(name))
			}
		} else {
			e.Part, e.Offset, e.Size, props = f[2], number(f[3]), number(f[4]), f[5]
		}
		p := strings.Fields(decode(props))
		e.Attrs = index.Attrs{ModTime: number(p[0]), Mode: uint16(number(p[1])), Owner: decode(p[2]), Group: decode(p[3])}
		entries = append(entries, e)
	}
	return entries
}

func TestWriteReproducesHadoop(t *testing.T) {
	for _, archive := range Fixtures(t, "../testdata") {
		master, text := readIndexFiles(archive)
		if master[0] != '3' {
			continue
		}
		entries := entriesOf(text)
		// Any order will do that keeps equal hashes as Hadoop had them.
		slices.SortStableFunc(entries, func(a, b index.Entry) int { return int(index.Hash(a.Path)%97 - index.Hash(b.Path)%97) })
		var gotIndex, gotMaster strings.Builder
		Check(t, index.Write(&gotIndex, &gotMaster, entries))
		Equal(t, archive+" _index", gotIndex.String(), text)
		Equal(t, archive+" _masterindex", gotMaster.String(), master)
	}
}

func TestOneRowForEachThousandLines(t *testing.T) {
	for lines, rows := range map[int]int{1: 1, 1000: 1, 1001: 2, 2000: 2} {
		entries := make([]index.Entry, lines)
		for i := range entries {
			entries[i] = index.Entry{Path: fmt.Sprint("/", i), Part: "part-0"}
		}
		var text, master strings.Builder
		Check(t, index.Write(&text, &master, entries))
		Equal(t, fmt.Sprint("rows for ", lines), strings.Count(master.String(), "\n")-1, rows)
	}
}

func TestRandomTreesReadBack(t *testing.T) {
	for seed := range uint64(30) {
		members := RandomTree(seed, int(seed*seed*3))
		x, err := load(readIndexFiles(Archive(t, members...)))
		Check(t, err)
		Equal(t, "entries", x.Len(), len(members)+1)
		for _, m := range members {
			id, found := x.Resolve(m.Path)
			n := x.Node(id)
			if !found || x.Path(id) != m.Path || n.Dir != m.Dir || n.Attrs != m.Attrs || n.Size != int64(len(m.Data)) {
				t.Fatalf("seed %d: %q came back as %+v", seed, m.Path, n)
			}
		}
	}
}
