package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/harmount/harmount/harfs/mount"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/internal/parallel"
)

// A mountPoint that we made is removed after the unmount. It is locked until
// then, so that an unmount or the next mount can wait for that.
type mountPoint struct {
	dir  string
	made *os.File
}

const removalTimeout = 2 * time.Second

func (s *settings) claimMountPoint(opened source, given []string) (point mountPoint, err error) {
	name := opened.name
	if len(given) > 0 {
		name = given[0]
	}
	if point.dir, err = mount.Canonical(name); err != nil {
		return point, err
	}
	if here := (store.Location{Store: store.Local{}, Path: point.dir}); opened.place.IsWithin(here) {
		return point, fmt.Errorf("a mount on %s would hide its own source, %s; name another mount point", point.dir, opened.place)
	} else if s.tree && here.IsWithin(opened.place) {
		return point, fmt.Errorf("a mount on %s would contain itself; name a mount point outside %s", point.dir, opened.place)
	}

	old, wasMounted, err := mount.Find(point.dir)
	if err != nil {
		return point, err
	}
	if wasMounted && !old.Dead() {
		return point, fmt.Errorf("%s already has %s mounted; run harmount -u on it first", point.dir, old.Source)
	}
	if wasMounted {
		if err := old.Unmount(); err != nil {
			return point, fmt.Errorf("a dead mount is in the way: %w; as root, run umount -fl %s", err, point.dir)
		}
	}
	if len(given) > 0 {
		return point, nil
	}
	return point, point.make(wasMounted)
}

// make also takes an empty directory that is already there, and then leaves it
// in place, unless a dead mount had left it.
func (p *mountPoint) make(wasLeft bool) error {
	awaitRemoval(p.dir)
	err := os.Mkdir(p.dir, 0o755)
	existed := errors.Is(err, fs.ErrExist)
	if err != nil && !existed {
		return fmt.Errorf("%w; name a mount point after the archive", err)
	}
	dir, err := openDirectory(p.dir)
	if err == nil {
		_, err = dir.Readdirnames(1)
	}
	if !errors.Is(err, io.EOF) {
		dir.Close()
		return fmt.Errorf("%s exists and is not an empty directory; name a mount point after the archive", p.dir)
	}
	if existed && !wasLeft {
		return dir.Close()
	}
	p.made = dir
	_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) // without locks, nobody waits
	return nil
}

func (p *mountPoint) release() {
	if p.made != nil {
		_ = syscall.Rmdir(p.dir) // if something else is there now, it stays
		p.made.Close()
	}
}

func awaitRemoval(path string) {
	dir, err := openDirectory(path)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), removalTimeout)
	defer cancel()
	_, _ = parallel.Await(ctx, func() (struct{}, error) {
		defer dir.Close()
		return struct{}{}, syscall.Flock(int(dir.Fd()), syscall.LOCK_SH)
	})
}

func openDirectory(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

func unmount(dir string) error {
	entry, found, err := mount.Find(dir)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("%s is not a harmount mount point; findmnt -t %s lists them", dir, mount.FSType)
	}
	if err := entry.Unmount(); err != nil {
		return err
	}
	awaitRemoval(entry.Dir)
	return nil
}
