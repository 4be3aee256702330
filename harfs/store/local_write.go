package store

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const writebackStep = 4 << 20

// Mkdir implements Writable.
func (Local) Mkdir(path string, mode fs.FileMode) error { return os.MkdirAll(path, mode) }

// Chmod implements Writable.
func (Local) Chmod(path string, mode fs.FileMode) error { return os.Chmod(path, mode) }

// RemoveAll implements Writable.
func (Local) RemoveAll(path string) error { return os.RemoveAll(path) }

// Put implements Writable.
func (Local) Put(path string, _ int, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = write(&eagerWriter{file: f}); err == nil {
		err = f.Sync()
	}
	return cmp.Or(err, f.Close())
}

type eagerWriter struct {
	file  *os.File
	dirty int
}

func (w *eagerWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.dirty += n; w.dirty >= writebackStep {
		startWriteback(w.file)
		w.dirty = 0
	}
	return n, err
}

// Rename implements Writable. The kernel lets a directory replace only an empty
// one, so nothing is lost if something appears after the check.
func (Local) Rename(from, to string) error {
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "rename", Path: to, Err: cmp.Or(Cause(err), fs.ErrExist)}
	}
	syncDirectory(from)
	if err := os.Rename(from, to); err != nil {
		return err
	}
	syncDirectory(filepath.Dir(to))
	return nil
}

// Some file systems cannot sync a directory, and some directories cannot be read.
func syncDirectory(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}
