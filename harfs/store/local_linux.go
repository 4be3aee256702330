package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/internal/nofollow"
)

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

func (h handle) state() (fileState, error) {
	var stat syscall.Stat_t
	err := syscall.Fstat(int(h), &stat)
	return stateOf(&stat), err
}

func stateOf(stat *syscall.Stat_t) fileState {
	return fileState{FileID{stat.Dev, stat.Ino}, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

func (h handle) Close() error { return unix.Close(int(h)) }

func (l Local) openDirectory(path string) (*os.File, error) {
	return l.openFile(path, unix.O_RDONLY|unix.O_DIRECTORY)
}

func (l Local) lstat(path string) (fs.FileInfo, error) {
	if !l.NoFollow {
		return os.Lstat(path)
	}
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
		if l.NoFollow {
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

func openWithoutLinks(path string, flags int) (int, error) {
	fd, err := nofollow.Open(path, flags)
	if errors.Is(err, unix.ELOOP) {
		err = ErrLink
	}
	return fd, err
}

func addHostDetails(info *Info, stat fs.FileInfo) fileState {
	sys := stat.Sys().(*syscall.Stat_t)
	state := stateOf(sys)
	info.Owner = Owner{UID: sys.Uid, GID: sys.Gid, Local: true}
	info.ID, info.Links = state.id, uint32(sys.Nlink)
	return state
}
