// Package extract writes the files of any view into a local directory.
package extract

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/harmount/harmount/harfs/scan"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/openfiles"
)

// Options configure Run.
type Options struct {
	scan.Observer
	// Owners restores owners and groups, which takes root.
	Owners bool
	// DryRun, if not nil, is told of each entry instead, and nothing is written.
	DryRun func(path string)
}

// ErrName is the cause for a member whose name this system would take for a path or a device, as Windows does with some.
var ErrName = errors.New("this system has no such file names")

var errInTheWay = errors.New("something else has that name; move it away or extract elsewhere")

// Run writes a selection into the local directory dest, which it makes if need
// be, with modes and times. It never writes outside dest or through a link,
// never changes what is already there, and gives a file its name only once it
// is whole. A member that fails is reported, the rest are done, and the error is
// then scan.Problems.
//
// A file that is there with the right bytes is passed over, so a run that was
// interrupted can be repeated. That also finishes the directories that it made.
func Run(ctx context.Context, selection *scan.Selection, dest string, options Options) error {
	x := &extraction{view: selection.View, job: scan.NewJob(options.Observer), owners: options.Owners, dirPaths: map[view.Node]string{}, isFresh: map[view.Node]bool{}}
	if options.DryRun != nil {
		err := selection.Walk(ctx, func(e *view.Entry, err error) error {
			if err == nil && e.Path != "." {
				options.DryRun(e.Path)
			}
			return x.job.Check(e.Path, err)
		})
		return cmp.Or(err, x.job.Err())
	}
	// All is listed before anything is made, since dest may lie in the very tree that is extracted.
	if err := selection.Walk(ctx, x.plan); err != nil {
		return err
	}
	if err := x.openRoot(dest); err != nil {
		return err
	}
	defer x.root.Close()

	err := x.makeDirectories(ctx)
	if err == nil {
		err = scan.Parallel(ctx, x.job, x.view, x.files, scan.Workers(), x.writeBatch)
	}
	if err == nil {
		err = x.finishDirectories()
	}
	if store.IsDiskFull(err) {
		return fmt.Errorf("%w; free some space, and run this again", err)
	}
	if err != nil {
		return err
	}
	return x.job.Err()
}

type extraction struct {
	view   view.View
	job    *scan.Job
	owners bool
	root   *os.Root

	dirs  []view.Entry // each after its parent
	files []scan.File  // and links
	// dirPaths has the directories that are ready to be written into.
	dirPaths map[view.Node]string
	made     []*view.Entry
	// isFresh has the directories that this very run has made, in which nothing can be in the way.
	isFresh   map[view.Node]bool
	isResumed bool

	unknownOwners sync.Map
}

func (x *extraction) plan(e *view.Entry, err error) error {
	switch {
	case err != nil:
		return x.job.Check(e.Path, err)
	case e.Path == recordName:
		x.job.Report(fmt.Errorf("%s: extracting needs that name for itself; use har cat", e.Path))
		return fs.SkipDir
	case e.Mode.IsDir():
		x.dirs = append(x.dirs, *e)
	default:
		x.files = append(x.files, scan.FileOf(&e.Attr))
	}
	return nil
}

func (x *extraction) openRoot(dest string) error {
	err := os.MkdirAll(filepath.Dir(filepath.Clean(dest)), 0o777)
	if err == nil {
		err = os.Mkdir(dest, unfinishedRootMode)
	}
	x.isFresh[view.Root] = err == nil
	if err == nil || errors.Is(err, fs.ErrExist) {
		x.root, err = os.OpenRoot(dest)
	}
	if err != nil {
		return fmt.Errorf("cannot extract into %s: %w; choose another place", dest, store.Cause(err))
	}
	x.dirPaths[view.Root] = "."
	return nil
}

// planDirectories records which directories are this run's or an interrupted one's, and opens the latter again.
func (x *extraction) planDirectories() (ours map[string]bool, err error) {
	if ours, err = x.readRecord(); err != nil {
		return nil, err
	}
	ours["."] = ours["."] || x.isFresh[view.Root]
	for _, dir := range x.dirs {
		if x.isFresh[dir.Parent] && dir.Node != view.Root {
			ours[dir.Path], x.isFresh[dir.Node] = true, true
			continue
		}
		there, err := x.root.Lstat(dir.Path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			ours[dir.Path], x.isFresh[dir.Node] = true, true
		case err == nil && there.IsDir() && ours[dir.Path] && !x.isFresh[dir.Node]:
			if dir.Node != view.Root {
				_ = x.root.Chmod(dir.Path, 0o700) // if this fails, so does writing there
			}
			x.removeHidden(dir.Path)
		}
	}
	return ours, x.writeRecord(ours)
}

func (x *extraction) makeDirectories(ctx context.Context) error {
	ours, err := x.planDirectories()
	if err != nil {
		return fmt.Errorf("cannot extract into %s: %w; choose another place", x.root.Name(), store.Cause(err))
	}
	if ours["."] {
		x.made = append(x.made, &x.dirs[0])
	}
	for i := range x.dirs[1:] {
		dir := &x.dirs[1+i]
		if _, hasParent := x.dirPaths[dir.Parent]; !hasParent {
			continue
		}
		if err := x.job.Check(dir.Path, x.makeDirectory(dir, ours[dir.Path] && !x.isFresh[dir.Node])); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (x *extraction) makeDirectory(dir *view.Entry, wasMade bool) error {
	if err := checkLocalName(dir.Name); err != nil {
		return err
	}
	err := x.root.Mkdir(dir.Path, 0o700)
	if err != nil {
		there, statErr := x.root.Lstat(dir.Path)
		if statErr != nil {
			return cannotWrite(err)
		}
		if !there.IsDir() {
			return fmt.Errorf("%s is a file or a link; move it away or extract elsewhere", filepath.Join(x.root.Name(), dir.Path))
		}
	}
	if err == nil || wasMade {
		x.made = append(x.made, dir)
	}
	x.dirPaths[dir.Node] = dir.Path
	return nil
}

func checkLocalName(name string) error {
	if !filepath.IsLocal(name) || filepath.Base(name) != name {
		return ErrName
	}
	return nil
}

func (x *extraction) writeBatch(ctx context.Context, worker *scan.Worker, files []scan.File) error {
	var dir *targetDir
	dirErr := errors.New("its directory could not be made")
	if dirPath, isReady := x.dirPaths[files[0].Parent]; isReady {
		dir, dirErr = openfiles.MakeRoom(func() (*targetDir, error) { return openTargetDir(x.root, dirPath) })
	}
	if dirErr == nil {
		defer dir.Close()
	}
	for _, file := range files {
		err := dirErr
		if err == nil {
			err = x.write(ctx, worker, dir, file.Node)
		}
		if err == nil {
			continue
		}
		if fatal := x.job.Check(x.view.Path(file.Node), err); fatal != nil {
			return fatal
		}
	}
	return nil
}

func (x *extraction) write(ctx context.Context, worker *scan.Worker, dir *targetDir, node view.Node) error {
	attr, err := x.view.Attr(ctx, node)
	if err == nil {
		err = checkLocalName(attr.Name)
	}
	if err == nil && !x.isFresh[attr.Parent] {
		if there, statErr := dir.Lstat(attr.Name); statErr == nil {
			return x.checkSame(ctx, worker, dir, &attr, there)
		}
	}
	switch {
	case err != nil:
		return err
	case attr.Mode.IsRegular():
		return x.writeFile(ctx, worker, dir, &attr)
	case attr.Mode&fs.ModeSymlink != 0:
		return cannotWrite(x.writeLink(dir, &attr))
	}
	return errors.New("a device, a socket or a FIFO, which is not extracted")
}

// checkSame accepts what is in the place of an entry only if it has the same contents.
func (x *extraction) checkSame(ctx context.Context, worker *scan.Worker, dir *targetDir, attr *view.Attr, there fs.FileInfo) error {
	if target, err := dir.Readlink(attr.Name); err == nil && attr.Mode&fs.ModeSymlink != 0 && target == attr.Target {
		return nil
	}
	if !attr.Mode.IsRegular() || !there.Mode().IsRegular() || there.Size() != attr.Size {
		return errInTheWay
	}
	file, err := openfiles.MakeRoom(func() (*os.File, error) { return dir.Open(attr.Name) })
	if errors.Is(err, fs.ErrPermission) && x.isResumed && there.ModTime().Equal(attr.ModTime) {
		return nil // its stored mode shuts us out, and it got its name only when it was whole
	}
	if err != nil {
		return fmt.Errorf("cannot compare it with the file that is there: %w", store.Cause(err))
	}
	defer file.Close()
	return worker.Read(ctx, attr.Node, func(piece []byte, _ int64) error {
		theirs := worker.Spare[:len(piece)]
		if _, err := io.ReadFull(file, theirs); err != nil || !bytes.Equal(piece, theirs) {
			return errInTheWay
		}
		return nil
	})
}

func (x *extraction) writeFile(ctx context.Context, worker *scan.Worker, dir *targetDir, attr *view.Attr) error {
	pending, err := openfiles.MakeRoom(dir.create)
	if err != nil {
		return cannotWrite(err)
	}
	err = worker.ReadAll(ctx, scan.FileOf(attr), func(piece []byte, _ int64) error {
		_, err := pending.file().Write(piece)
		return cannotWrite(err)
	})
	if err == nil {
		err = cannotWrite(x.setAccess(pending.file(), attr))
	}
	if err == nil {
		err = cannotWrite(pending.publish(attr.Name, attr.ModTime))
	}
	if err == nil {
		return nil
	}
	if leftover := pending.discard(); leftover != nil {
		return fmt.Errorf("%w; also, %w", err, leftover)
	}
	return err
}

// writeLink cannot lead a later write astray, since all directories have been made by now.
func (x *extraction) writeLink(dir *targetDir, attr *view.Attr) error {
	if err := dir.Symlink(attr.Target, attr.Name); err != nil || !x.owners {
		return err
	}
	uid, gid := x.idsOf(attr.Owner)
	return dir.Lchown(attr.Name, uid, gid)
}

// cannotWrite leaves out the temporary name.
func cannotWrite(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrExist):
		return errInTheWay
	}
	return fmt.Errorf("cannot write it: %w", store.Cause(err))
}

// idsOf returns -1 for a name that this host does not know, and reports that once.
func (x *extraction) idsOf(owner store.Owner) (uid, gid int) {
	user, group, err := owner.IDs()
	if user >= 0 && group >= 0 {
		return int(user), int(group)
	}
	if _, isReported := x.unknownOwners.LoadOrStore(owner, nil); !isReported {
		if err == nil {
			err = errors.New("add them and extract again")
		}
		x.job.Report(fmt.Errorf("%s:%s is not a user and a group on this host, so their members are partly yours; %w", owner.User, owner.Group, err))
	}
	return int(user), int(group)
}

func (x *extraction) setAccess(f *os.File, attr *view.Attr) error {
	mode := attr.SafeMode() & (fs.ModePerm | fs.ModeSticky)
	if x.owners {
		uid, gid := x.idsOf(attr.Owner)
		if err := f.Chown(uid, gid); err != nil {
			return err
		}
		if gid < 0 { // the file stays in our group, which gets no more than others do
			mode &^= 0o070 &^ (mode & 0o007 << 3)
		}
	}
	return f.Chmod(mode)
}

// finishDirectories goes deepest first, and after the files, as a mode may shut us out and a new file changes the time.
func (x *extraction) finishDirectories() error {
	for _, dir := range slices.Backward(x.made) {
		if dir.Node == view.Root {
			if err := x.removeRecord(); err != nil {
				return x.job.Check(dir.Path, err)
			}
		}
		if err := x.job.Check(dir.Path, x.finishDirectory(dir)); err != nil {
			return err
		}
	}
	return x.job.Check(".", x.removeRecord())
}

func (x *extraction) finishDirectory(dir *view.Entry) error {
	if err := x.root.Chtimes(dir.Path, time.Time{}, dir.ModTime); err != nil {
		return cannotWrite(err)
	}
	f, err := openfiles.MakeRoom(func() (*os.File, error) { return x.root.Open(dir.Path) })
	if err != nil {
		return cannotWrite(err)
	}
	defer f.Close()
	return cannotWrite(x.setAccess(f, &dir.Attr))
}
