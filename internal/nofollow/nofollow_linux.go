// Package nofollow opens files without following symbolic links anywhere in their paths.
package nofollow

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// Open opens an absolute path. It fails with ENOTDIR for a link on the way, and with
// ELOOP for one at the end, unless O_PATH asks for the link itself.
func Open(path string, flags int) (int, error) {
	flags |= unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
	switch {
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EPERM): // before Linux 5.6, and in some containers
	case errors.Is(err, unix.ENAMETOOLONG), errors.Is(err, unix.ELOOP): // steps go further, and tell where the link is
	default:
		return fd, err
	}
	return openStepByStep(path, flags)
}

func openStepByStep(path string, flags int) (int, error) {
	steps := strings.Split("/."+strings.TrimSuffix(path, "/"), "/")[1:]
	steps[0] = "/"
	dir := unix.AT_FDCWD
	for i, name := range steps {
		stepFlags := unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
		if i == len(steps)-1 {
			stepFlags = flags
		}
		fd, err := unix.Openat(dir, name, stepFlags, 0)
		if dir != unix.AT_FDCWD {
			_ = unix.Close(dir)
		}
		if err != nil {
			return 0, err
		}
		dir = fd
	}
	return dir, nil
}
