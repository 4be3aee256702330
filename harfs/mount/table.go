package mount

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Entry is one of this package's mounts in the kernel's mount table.
type Entry struct {
	Source string
	Dir    string // as Canonical spells it
	device uint64
	flags  []string
}

func (e Entry) holds(path string) bool { return strings.HasPrefix(path+"/", e.Dir+"/") }

func (e Entry) wasMountedBy(uid int) bool {
	return slices.Contains(e.flags, fmt.Sprint("user_id=", uid))
}

func (e Entry) isOpenTo(uid int) bool {
	return e.wasMountedBy(uid) || slices.Contains(e.flags, "allow_other")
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

// As in the kernel.
const maxLinks = 40

// Canonical spells dir as the mount table would. Unlike filepath.EvalSymlinks it
// asks nothing of our own mounts, which may be stuck, and so follows no link in them.
func Canonical(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("the mount point is empty; name a directory")
	}
	mounts, err := List()
	if !filepath.IsAbs(dir) && err == nil {
		var here string
		here, err = unix.Getwd()
		dir = here + "/" + dir
	}
	resolved, names := "/", strings.Split(dir, "/")
	for links := 0; len(names) > 0 && err == nil; {
		next := filepath.Join(resolved, names[0])
		names = names[1:]
		var target string
		if !slices.ContainsFunc(mounts, func(m Entry) bool { return m.holds(next) }) {
			target, _ = os.Readlink(next)
		}
		if target == "" {
			resolved = next
			continue
		}
		if links++; links > maxLinks {
			err = fmt.Errorf("%s: %w; name the directory itself", dir, unix.ELOOP)
		}
		if names = append(strings.Split(target, "/"), names...); filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, err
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
	if err != nil {
		return Entry{}, err
	}
	mounts, err := List()
	for _, m := range slices.Backward(mounts) {
		if m.holds(dir) {
			return m, nil
		}
	}
	return Entry{}, cmp.Or(err, fmt.Errorf("%s is not in a harmount mount; harmount status lists them", path))
}
