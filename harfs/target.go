package harfs

import (
	"cmp"
	"crypto/rand"
	"io/fs"
	"os"
	"time"
)

// A targetDir is an open directory that files are extracted into.
type targetDir struct {
	*os.Root
	file       *os.File
	needsNames bool // it cannot make nameless files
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

func (d *targetDir) Close() {
	d.file.Close()
	d.Root.Close()
}

// A draft is a file that is being written, and has not got its name.
type draft interface {
	file() *os.File
	// publish closes the file and names it, unless that name is taken.
	publish(name string, modTime time.Time) error
	discard()
}

type namedDraft struct {
	*os.File
	dir       *os.Root
	temporary string
}

func (d *targetDir) beginNamed() (draft, error) {
	temporary := ".har-" + rand.Text()[:12]
	f, err := d.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return &namedDraft{f, d.Root, temporary}, err
}

func (n *namedDraft) file() *os.File { return n.File }

func (n *namedDraft) discard() {
	n.Close()
	_ = n.dir.Remove(n.temporary)
}

// publish goes by way of a hard link, which cannot replace a file as a rename
// can. Where there are no links, it looks first.
func (n *namedDraft) publish(name string, modTime time.Time) error {
	if err := cmp.Or(n.Close(), n.dir.Chtimes(n.temporary, time.Time{}, modTime)); err != nil {
		return err
	}
	if n.dir.Link(n.temporary, name) == nil {
		return n.dir.Remove(n.temporary)
	}
	if _, err := n.dir.Lstat(name); err == nil {
		return fs.ErrExist
	}
	return n.dir.Rename(n.temporary, name)
}
