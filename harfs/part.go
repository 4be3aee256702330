package harfs

import (
	"fmt"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/index"
	"github.com/harmount/harmount/internal/sidecrc"
)

// A part is a file of members' contents.
type part struct {
	index.Part
	dir  *archiveDir
	file *StoredFile
}

func newPart(dir *archiveDir, described index.Part) *part {
	p := &part{Part: described, dir: dir}
	p.file = dir.options.newStoredFile(dir.Store, dir.files[p.Name].Size, func() (store.File, error) {
		return dir.open(p.Name, p.checkHolds(p.End) != nil)
	})
	return p
}

func (p *part) fill(b []byte, off int64) error {
	if err := p.checkHolds(off + int64(len(b))); err != nil {
		return err
	}
	return p.file.Fill(b, off)
}

func (p *part) checkHolds(end int64) error {
	info, present := p.dir.files[p.Name]
	if !present {
		return damagef("%s is missing; restore it from another copy to read the members in it", p.dir.Join(p.Name))
	}
	if !info.Mode.IsRegular() {
		_, err := p.dir.openRaw(p.Name)
		return err
	}
	if end > info.Size {
		return damagef("%s is cut short at byte %d of %d; restore it from another copy to read the members past that",
			p.dir.Join(p.Name), info.Size, p.End)
	}
	return nil
}

func (p *part) check() error {
	if err := p.checkHolds(p.End); err != nil {
		return err
	}
	return p.file.use(func(f store.File) error {
		if _, checked := f.(*sidecrc.File); !checked && p.dir.hasChecksums(p.Name) {
			return p.dir.errUnchecked(p.Name)
		}
		return nil
	})
}

type damageError string

func damagef(format string, args ...any) error { return damageError(fmt.Sprintf(format, args...)) }

func (e damageError) Error() string      { return string(e) }
func (damageError) Is(target error) bool { return target == store.ErrDamaged }
