package harfs

import (
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/harmount/harmount/cache"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/index"
	"github.com/harmount/harmount/internal/lease"
	"github.com/harmount/harmount/internal/sidecrc"
)

// A process has one supply of descriptors, so all archives share one pool. With
// their side files, idle parts take at most 128.
const maxIdleParts = 64

var openParts = lease.NewPool[*part](maxIdleParts, func(f store.File) { f.Close() })

var localCache = cache.NewLocal()

// A part is a file of members' contents, opened on first use.
type part struct {
	index.Part
	dir    *archiveDir
	cached *cache.File
	closed atomic.Bool
}

func newPart(dir *archiveDir, described index.Part) *part {
	p := &part{Part: described, dir: dir}
	p.cached = localCache.NewFile(dir.files[p.Name].Size, p.fetch)
	return p
}

func (p *part) fill(b []byte, off int64) error {
	if err := p.checkHolds(off + int64(len(b))); err != nil {
		return err
	}
	return p.cached.Fill(b, off)
}

func (p *part) fetch(b []byte, off int64) error {
	f, err := openParts.Get(p, p.open)
	if err != nil {
		return err
	}
	defer f.Release()
	if err = f.Value.Fill(b, off); errors.Is(err, store.ErrChanged) {
		return fmt.Errorf("%w; open or mount the archive again", err)
	}
	return err
}

func (p *part) open() (store.File, int64, error) {
	if p.closed.Load() {
		return nil, 0, fs.ErrClosed
	}
	f, err := p.dir.open(p.Name, p.checkHolds(p.End) != nil)
	return f, 1, err
}

func (p *part) close() {
	p.closed.Store(true)
	openParts.Drop(p)
	p.cached.Drop()
}

func (p *part) checkHolds(end int64) error {
	info, present := p.dir.files[p.Name]
	if !present {
		return fmt.Errorf("%s is missing; restore it from another copy to read the members in it", p.dir.Join(p.Name))
	}
	if !info.Mode.IsRegular() {
		_, err := p.dir.openRaw(p.Name)
		return err
	}
	if end > info.Size {
		return fmt.Errorf("%s is cut short at byte %d of %d; restore it from another copy to read the members past that",
			p.dir.Join(p.Name), info.Size, p.End)
	}
	return nil
}

func (p *part) check() error {
	if err := p.checkHolds(p.End); err != nil {
		return err
	}
	f, err := openParts.Get(p, p.open)
	if err != nil {
		return err
	}
	defer f.Release()
	side := sidecrc.Name(p.Name)
	if _, checked := f.Value.(*sidecrc.File); !checked && p.dir.has(side) && !p.dir.options.NoChecksum {
		return fmt.Errorf("%s is %w, so %s is read unchecked; restore or delete it", p.dir.Join(side), sidecrc.ErrNotChecksums, p.Name)
	}
	return nil
}
