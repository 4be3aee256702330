package harfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/internal/parallel"
)

// checkUnchanged notices what has changed, come or gone since it was listed.
func (c *creation) checkUnchanged(ctx context.Context, top *original) error {
	var dirs []*original
	top.each(func(o *original) {
		if o.Mode.IsDir() {
			dirs = append(dirs, o)
		}
	})
	source := c.Store
	if store.IsLocal(source) {
		source = store.Local{} // with no search for ACLs
	}
	return parallel.Each(ctx, workersFor(source), dirs, func(ctx context.Context, dir *original, _ *struct{}) error {
		place := c.Join(dir.path())
		now, err := source.List(place.Path)
		if err != nil {
			return explainSourceError(place, err)
		}
		before := dir.children
		for _, info := range now {
			if len(before) == 0 || before[0].Name != info.Name {
				if extra := place.Join(info.Name); dir.isWhole && !c.staging.IsWithin(extra) {
					return errSourceChanged(place)
				}
				continue
			}
			if info.Mode&fs.ModeSymlink != 0 {
				info, _ = source.Stat(place.Join(info.Name).Path)
			}
			if !info.Mode.IsDir() && !info.SameVersion(before[0].Info) {
				break
			}
			before = before[1:]
		}
		if len(before) > 0 {
			return errSourceChanged(place.Join(before[0].Name))
		}
		return ctx.Err()
	})
}

func explainSourceError(place store.Location, err error) error {
	if errors.Is(err, store.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		return errSourceChanged(place)
	}
	return adviseOnAccess(place, err)
}

func errSourceChanged(place store.Location) error {
	return fmt.Errorf("%s was %w; try again when nothing writes there", place, store.ErrChanged)
}
