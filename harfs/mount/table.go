package mount

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/harfs/store"
)

// A live server answers statfs from memory, so this is generous.
const answerTimeout = 5 * time.Second

// Entry is one of this package's mounts in the kernel's mount table.
type Entry struct {
	Source string
	Dir    string
	device uint64
	flags  []string
}

func (e Entry) isOpenTo(uid int) bool {
	return slices.Contains(e.flags, "allow_other") || slices.Contains(e.flags, fmt.Sprint("user_id=", uid))
}

// List returns the mounts of type FSType, oldest first.
func List() ([]Entry, error) {
	infos, err := mountinfo.GetMounts(mountinfo.FSTypeFilter(FSType))
	entries := make([]Entry, len(infos))
	for i, info := range infos {
		entries[i] = Entry{info.Source, info.Mountpoint, unix.Mkdev(uint32(info.Major), uint32(info.Minor)), strings.Split(info.VFSOptions, ",")}
	}
	return entries, err
}

// Canonical spells dir as the mount table would, also when it is a dead mount.
func Canonical(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("the mount point is empty; name a directory")
	}
	place, err := store.Local{}.Locate(dir)
	return place.Path, err
}

// Find returns the mount on dir.
func Find(dir string) (entry Entry, found bool, err error) {
	if dir, err = Canonical(dir); err != nil {
		return entry, false, err
	}
	return findCanonical(dir)
}

func findCanonical(dir string) (entry Entry, found bool, err error) {
	mounts, err := List()
	for _, m := range slices.Backward(mounts) {
		if m.Dir == dir {
			return m, true, nil
		}
	}
	return entry, false, err
}

// Around returns the mount that path lies in.
func Around(path string) (Entry, error) {
	dir, err := Canonical(path)
	for ; err == nil; dir = filepath.Dir(dir) {
		if entry, found, err := findCanonical(dir); found || err != nil {
			return entry, err
		}
		if dir == "/" {
			err = fmt.Errorf("%s is not in a harmount mount; harmount status lists them", path)
		}
	}
	return Entry{}, err
}

// Dead reports whether the process that served the mount is gone or stuck.
func (e Entry) Dead() bool {
	return errors.Is(ask(func() error { return unix.Statfs(e.Dir, new(unix.Statfs_t)) }), ErrDead)
}

// ask makes a system call that a live mount answers at once.
func ask(call func() error) error {
	answer := make(chan error, 1)
	go func() { answer <- call() }()
	select {
	case err := <-answer:
		if !errors.Is(err, unix.ENOTCONN) && !errors.Is(err, unix.ECONNABORTED) {
			return err
		}
	case <-time.After(answerTimeout):
	}
	return ErrDead
}

// Unmount removes the mount. A live one must not be in use; a dead one always goes.
func (e Entry) Unmount() error {
	if e.Dead() {
		// Aborting frees whatever still waits on the connection. Root has
		// MNT_FORCE for that, and other users this file if fusectl is mounted.
		abort := fmt.Sprintf("/sys/fs/fuse/connections/%d/abort", unix.Minor(e.device))
		_ = os.WriteFile(abort, []byte("1"), 0)
		return detach(e.Dir, unix.MNT_DETACH|unix.MNT_FORCE)
	}
	err := detach(e.Dir, 0)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), unix.EBUSY.Error()) {
		return fmt.Errorf("%s is busy; close its files and leave its directories first (fuser -vm lists them)", e.Dir)
	}
	return err
}

func detach(dir string, flags int) error {
	if os.Geteuid() == 0 {
		if err := unix.Unmount(dir, flags|unix.UMOUNT_NOFOLLOW); err != nil {
			return fmt.Errorf("unmounting %s: %w", dir, err)
		}
		return nil
	}
	if flags&unix.MNT_DETACH != 0 {
		return fusermount(nil, "-u", "-z", "--", dir)
	}
	return fusermount(nil, "-u", "--", dir)
}
