package store

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

var errLink = errors.New("a symbolic link, which is not followed for other users")

// open does not block, in case a FIFO has taken the file's place.
func (l Local) open(path string) (*os.File, error) {
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY
	if l.Shared {
		return openWithoutLinks(path, flags)
	}
	return os.OpenFile(path, flags, 0)
}

func (l Local) stat(path string) (fs.FileInfo, error) {
	if !l.Shared {
		return os.Stat(path)
	}
	f, err := openWithoutLinks(path, unix.O_PATH)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

// openWithoutLinks goes step by step, as openat2 is missing before Linux 5.6.
func openWithoutLinks(path string, flags int) (*os.File, error) {
	steps := strings.Split("/."+strings.TrimSuffix(path, "/"), "/")[1:]
	steps[0] = "/"
	dir := unix.AT_FDCWD
	for i, name := range steps {
		stepFlags := unix.O_PATH | unix.O_DIRECTORY
		if i == len(steps)-1 {
			stepFlags = flags
		}
		fd, err := unix.Openat(dir, name, stepFlags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if dir != unix.AT_FDCWD {
			_ = unix.Close(dir)
		}
		if errors.Is(err, unix.ELOOP) {
			err = errLink
		}
		if err != nil {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
		dir = fd
	}
	return os.NewFile(uintptr(dir), path), nil
}

func addIdentity(info *Info, stat fs.FileInfo) {
	sys := stat.Sys().(*syscall.Stat_t)
	info.Owner = Owner{UID: sys.Uid, GID: sys.Gid, Local: true}
	info.ID, info.Changed = sys.Ino, sys.Ctim.Nano()
}

// Tags of POSIX ACL entries, from linux/posix_acl.h.
const (
	aclNamedUser   = 0x02
	aclOwningGroup = 0x04
	aclNamedGroup  = 0x08
)

// narrowByACL removes from the group's and the others' bits whatever the ACL
// denies to anyone who might be among them. With an ACL the group's bits are
// only an upper bound.
func narrowByACL(path string, mode fs.FileMode) fs.FileMode {
	size, err := unix.Lgetxattr(path, "system.posix_acl_access", nil)
	if err != nil || size == 0 {
		return mode
	}
	const header, entrySize = 4, 8
	acl := make([]byte, size)
	if size, err = unix.Lgetxattr(path, "system.posix_acl_access", acl); err != nil || size < header {
		return mode &^ 0o077
	}
	mask := mode >> 3 & 7
	group, other := mask, mode&7
	for entry := range slices.Chunk(acl[header:size], entrySize) {
		granted := fs.FileMode(binary.LittleEndian.Uint16(entry[2:])) & mask
		switch binary.LittleEndian.Uint16(entry) {
		case aclNamedUser:
			group, other = group&granted, other&granted
		case aclOwningGroup:
			group &= granted
		case aclNamedGroup:
			other &= granted
		}
	}
	return mode&^0o077 | group<<3 | other
}
