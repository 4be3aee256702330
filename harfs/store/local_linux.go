package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var errLink = errors.New("a symbolic link, which is not followed for other users")

// Opening does not block, in case a FIFO has taken the file's place.
const readFlags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY

// A handle is a bare descriptor: an os.File doubles the cost of a small file.
type handle int

func (l Local) openHandle(path string) (handle, error) { return l.openWith(path, readFlags) }

func (h handle) readAt(p []byte, off int64) error {
	for len(p) > 0 {
		n, err := unix.Pread(int(h), p, off)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return err
		case n == 0:
			return io.EOF
		default:
			p, off = p[n:], off+int64(n)
		}
	}
	return nil
}

func (h handle) version() (Info, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(h), &stat)
	return Info{Size: stat.Size, ModTime: time.Unix(stat.Mtim.Unix()), ID: stat.Ino, Changed: stat.Ctim.Nano()}, err
}

func (h handle) Close() error { return unix.Close(int(h)) }

func (l Local) open(path string) (*os.File, error) { return l.openFile(path, readFlags) }

func (l Local) stat(path string) (fs.FileInfo, error) {
	f, err := l.openFile(path, unix.O_PATH)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

func (l Local) openFile(path string, flags int) (*os.File, error) {
	h, err := l.openWith(path, flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(h), path), nil
}

func (l Local) openWith(path string, flags int) (handle, error) {
	fd, err := 0, error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		if l.Shared {
			fd, err = openWithoutLinks(path, flags)
		} else {
			fd, err = unix.Open(path, flags|unix.O_CLOEXEC, 0)
		}
	}
	if err != nil {
		return 0, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return handle(fd), nil
}

// startWriteback lets the disk work while more is written, so that little is left for the sync.
func startWriteback(f *os.File) {
	_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}

// openWithoutLinks goes step by step, as openat2 is missing before Linux 5.6.
func openWithoutLinks(path string, flags int) (int, error) {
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
			return 0, err
		}
		dir = fd
	}
	return dir, nil
}

func addIdentity(info *Info, stat fs.FileInfo) {
	sys := stat.Sys().(*syscall.Stat_t)
	info.Owner = Owner{UID: sys.Uid, GID: sys.Gid, Local: true}
	info.ID, info.Changed = sys.Ino, sys.Ctim.Nano()
}
