// Package harfs reads Hadoop Archives. An open archive is an io/fs.FS whose
// files also offer ReadAt and Seek.
//
// A read gives a member's exact bytes or an error. Hadoop's .crc side files are
// verified on every read, and an archive that changes while it is open gives
// errors rather than a mixture of old and new.
//
// Create, Archive.Extract and Archive.Verify are short ways into the packages
// pack, extract and verify, which work on any view.
package harfs

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/harmount/harmount/harfs/internal/prefetch"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/index"
)

// Suffix ends the name of an archive's directory.
const Suffix = ".har"

// Archive is an open Hadoop Archive, or the part of one that its source named.
// It is safe for concurrent use.
type Archive struct {
	view.FS
	// View has the members by number. Unlike the FS, it reads nothing ahead of a walk.
	View view.View

	ahead   prefetch.View
	dir     *archiveDir
	inner   string
	index   *index.Index
	parts   []*part
	members *members
}

// Open opens the archive at source with the default Options.
func Open(source string) (*Archive, error) { return Options{}.Open(source) }

// Open is OpenContext with no way to cancel it.
func (o Options) Open(source string) (*Archive, error) {
	return o.OpenContext(context.Background(), source)
}

// OpenContext reads and checks the index of the archive at source, which is a
// path or a URL. Source may go on inside the archive: that directory is then
// the root, and a file is the root's only entry. ctx covers only the opening.
func (o Options) OpenContext(ctx context.Context, source string) (*Archive, error) {
	place, err := o.LocateContext(ctx, source)
	if err != nil {
		return nil, err
	}
	dir, inner, err := o.findArchive(ctx, place)
	if err != nil {
		return nil, err
	}
	return dir.load(ctx, inner)
}

// OpenAt is OpenAtContext with no way to cancel it.
func (o Options) OpenAt(place store.Location) (*Archive, error) {
	return o.OpenAtContext(context.Background(), place)
}

// OpenAtContext is OpenContext for a place that is known to be the archive's own directory.
func (o Options) OpenAtContext(ctx context.Context, place store.Location) (*Archive, error) {
	dir, err := o.readArchiveDir(ctx, place)
	if err != nil {
		return nil, err
	}
	return dir.load(ctx, "")
}

func (d *archiveDir) load(ctx context.Context, inner string) (*Archive, error) {
	x, err := d.loadIndex(ctx)
	if err != nil {
		return nil, err
	}
	return d.newArchive(x, inner)
}

func (d *archiveDir) newArchive(x *index.Index, inner string) (*Archive, error) {
	a := &Archive{dir: d, inner: inner, index: x}
	if inner == "" && x.RootIsFile {
		inner = d.baseName()
	}
	top, found := x.Resolve(inner)
	if !found {
		return nil, fmt.Errorf("%s has no member %q: %w", d.Location, inner, fs.ErrNotExist)
	}
	for _, p := range x.Parts {
		a.parts = append(a.parts, newPart(d, p, x.Converted))
	}
	a.members = newMembers(a, top)
	a.View, a.FS.View = a.members, a.members
	if !d.Store.Features().Remote { // the cache reads ahead in remote parts
		a.ahead.View, a.FS.View = a.members, &a.ahead
	}
	return a, nil
}

// Location returns the archive's own directory.
func (a *Archive) Location() store.Location { return a.dir.Location }

// String returns the archive's URL, with the path inside it if there is one.
func (a *Archive) String() string { return a.dir.Join(a.inner).String() }

// Name returns the last name in the source, less any ".har".
func (a *Archive) Name() string {
	if a.inner == "" {
		return a.dir.baseName()
	}
	return path.Base(a.inner)
}

// IsFile reports whether the source named a single file, which is then the root's only entry.
func (a *Archive) IsFile() bool { return a.members.only != 0 }

// Monitor returns what follows the archive's files in the store.
func (a *Archive) Monitor() *Monitor { return a.members.monitor }

// Footprint returns roughly how many bytes of memory the open archive occupies.
func (a *Archive) Footprint() int64 {
	const perFile = 1 << 10
	return a.index.Footprint() + perFile*int64(len(a.dir.files)+len(a.parts))
}

// CheckParts returns an error for each part that is missing, short or
// unreadable, and so fails the members in it. It reads no member.
func (a *Archive) CheckParts(ctx context.Context) []error {
	var problems []error
	for _, p := range a.parts {
		if err := p.check(ctx); err != nil {
			problems = append(problems, err)
		}
	}
	slices.SortFunc(problems, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return problems
}

// Close releases the archive's files. Reads fail from then on.
func (a *Archive) Close() error {
	for _, p := range a.parts {
		p.file.Close()
	}
	a.ahead.Close()
	return nil
}
