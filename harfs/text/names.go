package text

import (
	"time"

	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/decode"
)

// names maps each shown name in a directory to the stored one, where they differ.
// A file loses its compression suffix unless another entry has, or would get, the same name.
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

// StoredName returns the name in a directory of v that the text view shows as
// name, or "" if that is no shortened name.
func StoredName(v view.View, dir view.Node, name string) string {
	renamed, _ := readNames(v, dir)
	return renamed[name]
}

func (t *Text) namesIn(dir view.Node) (names, error) {
	attr, err := t.View.Attr(dir)
	if err != nil {
		return nil, err
	}
	key := namesKey{dir: dir}
	if attr.Changing {
		key.expires = attr.Expires
	}
	held, err := t.names.Get(key, func() (names, int64, error) {
		const overhead, perName = 256, 64
		renamed, err := readNames(t.View, dir)
		return renamed, overhead + perName*int64(len(renamed)), err
	})
	if err != nil {
		return nil, err
	}
	defer held.Release()
	return held.Value, nil
}
