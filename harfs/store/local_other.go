//go:build !linux

package store

import (
	"io/fs"
	"os"
)

// Only a mount serves other users, and mounts need Linux.

func (Local) open(path string) (*os.File, error) { return os.Open(path) }

func (l Local) stat(path string) (fs.FileInfo, error) {
	if l.Shared {
		return os.Lstat(path)
	}
	return os.Stat(path)
}

func narrowByACL(_ string, mode fs.FileMode) (fs.FileMode, bool) { return mode, false }

type handle struct{ *os.File }

func (l Local) openHandle(path string) (handle, error) {
	f, err := l.open(path)
	return handle{f}, err
}

func (h handle) readAt(p []byte, off int64) error {
	_, err := h.ReadAt(p, off)
	return err
}

func (h handle) version() (Info, error) {
	stat, err := h.Stat()
	if err != nil {
		return Info{}, err
	}
	return infoOf(stat), nil
}

func startWriteback(*os.File) {}
