package hadoop

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/store/hadoop"
	. "github.com/harmount/harmount/internal/hartest"
)

func TestStores(t *testing.T) {
	c := cluster(t)
	t.Run("local", func(t *testing.T) { testStore(t, store.Location{Store: store.Local{}, Path: TempDir(t)}) })
	for _, scheme := range schemes {
		t.Run(scheme, func(t *testing.T) { testStore(t, Must(new(hadoop.Client).Connect(scheme, "Cluster5", c.newDir(t)))) })
	}
}

// testStore is the contract of every store. dir is an empty directory.
func testStore(t *testing.T, dir store.Location) {
	s := dir.Store.(store.Writable)
	put := func(name string, data []byte) store.Info {
		Check(t, s.Put(dir.Join(name).Path, 0, func(w io.Writer) error { _, err := w.Write(data); return err }))
		return Must(s.Stat(dir.Join(name).Path))
	}

	names := []string{"#?&=", "a b", "a%41", "a+b", "a;b", "f1", "f2", "f3", "u\u0308", "ü"}
	for _, name := range names {
		put(name, []byte(name))
	}
	listed := Must(s.List(dir.Path))
	Equal(t, "entries", len(listed), len(names))
	for i, info := range listed {
		got := make([]byte, info.Size)
		Check(t, Must(s.Open(dir.Join(info.Name).Path, info)).Fill(got, 0))
		Equal(t, "contents, in name order", string(got), names[i])
		Equal(t, "stat agrees with list", Must(s.Stat(dir.Join(info.Name).Path)), info)
	}
	_, err := s.Stat(dir.Join("absent").Path)
	Equal(t, "stat of nothing", errors.Is(err, fs.ErrNotExist), true)
	_, err = s.List(dir.Join("absent").Path)
	Equal(t, "list of nothing", errors.Is(err, fs.ErrNotExist), true)

	const block = 1 << 20
	data := Pattern(7, 4*block+321)
	info := put("big", data)
	file := Must(s.Open(dir.Join("big").Path, info))
	defer file.Close()
	read := func(off, size int) {
		got := make([]byte, min(size, len(data)-off))
		if err := file.Fill(got, int64(off)); err != nil || !bytes.Equal(got, data[off:][:len(got)]) {
			t.Errorf("%d bytes at %d are wrong: %v", len(got), off, err)
		}
	}
	read(block, 4096)
	read(4096, 4096) // where the HDFS library would carry on in the wrong block
	var readers sync.WaitGroup
	for seed := range uint64(4) {
		readers.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			for range 20 {
				off, size := rng.IntN(len(data)), 1+rng.IntN(1<<rng.IntN(22))
				read(off, size)
				read((off+size)%block+rng.IntN(1000), 100)
			}
		})
	}
	readers.Wait()
	Equal(t, "past the end", errors.Is(file.Fill(make([]byte, 2), info.Size-1), io.ErrUnexpectedEOF), true)

	Check(t, s.RemoveAll(dir.Join("big").Path))
	put("big", Pattern(8, len(data)))
	for _, f := range []store.File{file, Must(s.Open(dir.Join("big").Path, info))} {
		got := make([]byte, 1000)
		if err := f.Fill(got, 0); !errors.Is(err, store.ErrChanged) && !bytes.Equal(got, data[:1000]) {
			t.Errorf("after a replacement: %v", err)
		}
	}

	Check(t, s.Mkdir(dir.Join("d/e").Path, 0o700))
	Check(t, s.Chmod(dir.Join("d").Path, 0o750))
	Equal(t, "rename onto a file", errors.Is(s.Rename(dir.Join("d").Path, dir.Join("f1").Path), fs.ErrExist), true)
	Check(t, s.Mkdir(dir.Join("empty").Path, 0o700))
	Equal(t, "rename onto a directory", errors.Is(s.Rename(dir.Join("d").Path, dir.Join("empty").Path), fs.ErrExist), true)
	Check(t, s.Rename(dir.Join("d").Path, dir.Join("renamed").Path))
	Equal(t, "mode", Must(s.Stat(dir.Join("renamed").Path)).Mode, os.ModeDir|0o750)
	broken := fmt.Errorf("the source broke")
	Equal(t, "the writer's own error", errors.Is(s.Put(dir.Join("half").Path, 0, func(w io.Writer) error {
		_, _ = io.Copy(w, strings.NewReader("half"))
		return broken
	}), broken), true)
}
