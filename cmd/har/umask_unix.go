//go:build unix

package main

import (
	"io/fs"
	"syscall"
)

func umask() fs.FileMode {
	mask := syscall.Umask(0o077) // it can only be read by setting it
	syscall.Umask(mask)
	return fs.FileMode(mask)
}
