package text

import (
	"cmp"
	"time"

	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/decode"
	"github.com/harmount/harmount/internal/lease"
)

// Names returns v with the names of the text view, and nothing decoded. A file
// loses its compression suffix unless another entry has, or would get, the same name.
func Names(v view.View, budget int64) view.View {
	return &renaming{v, lease.NewPool[namesKey](budget, func(names) {})}
}

type renaming struct {
	view.View
	names *lease.Pool[namesKey, names]
}

// names maps each shown name in a directory to the stored one, where they differ.
type names map[string]string

type namesKey struct {
	dir     view.Node
	expires time.Time // for a directory that can change
}

func (n names) shown(stored string) string {
	if stem, ok := decode.Stem(stored); ok && n[stem] == stored {
		return stem
	}
	return stored
}

func (r *renaming) Attr(node view.Node) (view.Attr, error) {
	attr, err := r.View.Attr(node)
	if _, isCompressed := decode.Stem(attr.Name); err != nil || !isCompressed || !attr.Mode.IsRegular() {
		return attr, err
	}
	renamed, err := r.namesIn(attr.Parent)
	attr.Name = renamed.shown(attr.Name)
	return attr, err
}

func (r *renaming) Lookup(dir view.Node, name string) (attr view.Attr, found bool, err error) {
	renamed, err := r.namesIn(dir)
	if err != nil || renamed.shown(name) != name {
		return attr, false, err
	}
	attr, found, err = r.View.Lookup(dir, cmp.Or(renamed[name], name))
	attr.Name = name
	return attr, found, err
}

// List keeps the order of the stored names.
func (r *renaming) List(dir view.Node, from int, yield func(*view.Attr) bool) error {
	renamed, err := r.namesIn(dir)
	if err != nil {
		return err
	}
	return r.View.List(dir, from, func(attr *view.Attr) bool {
		attr.Name = renamed.shown(attr.Name)
		return yield(attr)
	})
}

func (r *renaming) namesIn(dir view.Node) (names, error) {
	attr, err := r.View.Attr(dir)
	if err != nil {
		return nil, err
	}
	key := namesKey{dir: dir}
	if attr.Changing {
		key.expires = attr.Expires
	}
	held, err := r.names.Get(key, func() (names, int64, error) {
		const overhead, perName = 256, 64
		renamed, err := readNames(r.View, dir)
		return renamed, overhead + perName*int64(len(renamed)), err
	})
	if err != nil {
		return nil, err
	}
	defer held.Release()
	return held.Value, nil
}

func readNames(v view.View, dir view.Node) (names, error) {
	renamed := names{}
	err := v.List(dir, 0, func(attr *view.Attr) bool {
		if stem, ok := decode.Stem(attr.Name); ok && attr.Mode.IsRegular() {
			if _, taken := renamed[stem]; taken {
				renamed[stem] = ""
			} else {
				renamed[stem] = attr.Name
			}
		}
		return true
	})
	if err == nil && len(renamed) > 0 {
		err = v.List(dir, 0, func(attr *view.Attr) bool { delete(renamed, attr.Name); return true })
	}
	return renamed, err
}
