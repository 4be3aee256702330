package harfs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/index"
	"github.com/harmount/harmount/internal/sidecrc"
)

type reader = io.SectionReader

// An archiveDir is an archive's own directory as it stood when it was opened.
// Only the versions of its files that were listed then are ever read, so the
// index and the parts always belong together.
type archiveDir struct {
	store.Location
	options Options
	info    store.Info
	files   map[string]store.Info
}

func (d *archiveDir) exists(name string) bool {
	_, err := d.Store.Stat(d.Join(name).Path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (d *archiveDir) list() error {
	infos, err := d.Store.List(d.Path)
	if err != nil {
		return err
	}
	d.files = make(map[string]store.Info, len(infos))
	for _, info := range infos {
		name := info.Name
		if info.Mode&fs.ModeSymlink != 0 {
			if target, err := d.Store.Stat(d.Join(name).Path); err == nil {
				info = target
			}
		}
		d.files[name] = info
	}
	return nil
}

func (d *archiveDir) has(name string) bool {
	_, present := d.files[name]
	return present
}

func (d *archiveDir) checkComplete() error {
	missing := index.IndexFile
	if d.has(missing) {
		if missing = index.MasterFile; d.has(missing) {
			return nil
		}
	}
	switch {
	case d.has("_temporary") || len(d.files) == 0:
		return fmt.Errorf("%s is missing: the archive is half-written; wait for the job or the copy to end, or run it again", d.Join(missing))
	case d.has(index.MasterFile) || d.has(index.IndexFile) || d.has("part-0"):
		return fmt.Errorf("%s is missing: the archive is damaged or half-written; restore the file from another copy", d.Join(missing))
	}
	return errNoIndexFiles(d.Location)
}

// baseName is the directory's name less its suffix, and always fit for a file.
func (d *archiveDir) baseName() string {
	name := strings.TrimSuffix(path.Base(d.Path), archiveSuffix)
	if strings.Trim(name, "./") == "" {
		return "archive"
	}
	return name
}

func (d *archiveDir) loadIndex() (x *index.Index, err error) {
	err = d.withIndex(true, func(master *index.Master, r *reader) (err error) {
		x, err = index.Load(master, r, d.baseName())
		return err
	})
	return x, err
}

// withIndex reads _masterindex and opens _index, which use may read whole or in part.
func (d *archiveDir) withIndex(whole bool, use func(*index.Master, *reader) error) error {
	var master *index.Master
	err := d.withIndexFile(index.MasterFile, true, func(r *reader) (err error) {
		master, err = index.ReadMaster(r)
		return err
	})
	if err != nil {
		return err
	}
	return d.withIndexFile(index.IndexFile, whole, func(r *reader) error { return use(master, r) })
}

func (d *archiveDir) withIndexFile(name string, whole bool, use func(*reader) error) error {
	f, err := d.open(name, false)
	if err != nil {
		return err
	}
	defer f.Close()
	size := d.files[name].Size
	cached := d.options.CacheFor(d.Store).NewFile(size, f.Fill)
	defer cached.Drop()
	if whole {
		cached.ExpectScan()
	}
	err = use(store.NewReader(cached, size))
	if _, mismatch := errors.AsType[*sidecrc.MismatchError](err); mismatch {
		// If the text itself is broken, its line says more than a checksum can.
		unchecked := *d
		unchecked.options.NoChecksum = true
		return cmp.Or(unchecked.withIndexFile(name, whole, use), err)
	}
	return d.adviseOnIndex(err)
}

// Elsewhere than on a local disk the store has checksums of its own, and Hadoop
// takes a side file for any other file.
func (d *archiveDir) hasChecksums(name string) bool {
	return store.IsLocal(d.Store) && !d.options.NoChecksum && d.has(sidecrc.Name(name))
}

// open opens one of the archive's files, checked against its side file if it has one.
func (d *archiveDir) open(name string, isCut bool) (store.File, error) {
	data, err := d.openRaw(name)
	if err != nil || !d.hasChecksums(name) {
		return data.File, err
	}
	side, err := d.openRaw(sidecrc.Name(name))
	if err != nil {
		data.Close()
		return nil, err
	}
	checked, err := sidecrc.NewFile(data, side, isCut)
	if err == nil {
		return checked, nil
	}
	side.Close()
	if errors.Is(err, sidecrc.ErrNotChecksums) {
		if d.options.Warn != nil {
			d.options.Warn(d.errUnchecked(name))
		}
		return data.File, nil
	}
	data.Close()
	return nil, err
}

func (d *archiveDir) errUnchecked(name string) error {
	return fmt.Errorf("%s is %w, so %s is read unchecked; restore or delete it", d.Join(sidecrc.Name(name)), sidecrc.ErrNotChecksums, name)
}

func (d *archiveDir) openRaw(name string) (sidecrc.Source, error) {
	place, info := d.Join(name), d.files[name]
	if info.Mode&fs.ModeSymlink != 0 {
		return sidecrc.Source{}, fmt.Errorf("%s is a symbolic link that is broken, or not followed on a shared mount; put the file itself there", place)
	}
	f, err := d.Store.Open(place.Path, info)
	if errors.Is(err, fs.ErrNotExist) {
		// It was listed, so this must not read as "no such member".
		err = &fs.PathError{Op: "open", Path: place.String(), Err: store.ErrChanged}
	}
	if err != nil {
		return sidecrc.Source{}, adviseOnAccess(place, err)
	}
	return sidecrc.Source{File: f, Size: info.Size, Name: place.String()}, nil
}
