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

func narrowByACL(_ string, mode fs.FileMode) fs.FileMode { return mode }
