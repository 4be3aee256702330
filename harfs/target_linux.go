package harfs

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func (d targetDir) create(name string) (*os.File, error) {
	fd, err := unix.Openat(int(d.file.Fd()), name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (d targetDir) publish(temporary, name string, modTime time.Time) error {
	dir := int(d.file.Fd())
	stamp, err := unix.TimeToTimespec(modTime)
	if err == nil {
		err = unix.UtimesNanoAt(dir, temporary, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, stamp}, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err == nil {
		err = unix.Renameat2(dir, temporary, dir, name, unix.RENAME_NOREPLACE)
	}
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) { // as on NFS
		return d.publishPortably(temporary, name, modTime)
	}
	return err
}
