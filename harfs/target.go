package harfs

import (
	"io/fs"
	"os"
	"time"
)

// A targetDir is an open directory that files are extracted into.
type targetDir struct {
	*os.Root
	file *os.File
}

func openTargetDir(root *os.Root, name string) (dir targetDir, err error) {
	if dir.Root, err = root.OpenRoot(name); err != nil {
		return dir, err
	}
	if dir.file, err = dir.Open("."); err != nil {
		dir.Root.Close()
	}
	return dir, err
}

func (d targetDir) Close() {
	d.file.Close()
	d.Root.Close()
}

// publishPortably goes by way of a hard link, which cannot replace a file as a
// rename can. Where there are no links, it looks first.
func (d targetDir) publishPortably(temporary, name string, modTime time.Time) error {
	if err := d.Chtimes(temporary, time.Time{}, modTime); err != nil {
		return err
	}
	if d.Link(temporary, name) == nil {
		return d.Remove(temporary)
	}
	if _, err := d.Lstat(name); err == nil {
		return fs.ErrExist
	}
	return d.Rename(temporary, name)
}
