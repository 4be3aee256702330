package harfs

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
)

// A selector is what is left of a glob, one element for each level.
type selector struct {
	steps   []string
	matched *atomic.Bool
}

func (s *survey) parse(patterns []string) (selectors []selector, err error) {
	for _, pattern := range patterns {
		name := view.Clean(strings.TrimPrefix(pattern, s.Path+"/"))
		if path.IsAbs(pattern) && !strings.HasPrefix(pattern, s.Path+"/") || name == ".." || strings.HasPrefix(name, "../") {
			return nil, fmt.Errorf("%q is not inside %s; give paths relative to that directory", pattern, s.Location)
		}
		sel := selector{matched: new(atomic.Bool)}
		if name != "." {
			sel.steps = strings.Split(name, "/")
		}
		selectors = append(selectors, sel)
	}
	return selectors, nil
}

// settle marks the selectors that have ended as matched, and returns the rest.
// One that stands at ** also goes on as if that matched nothing.
func settle(selectors []selector) (rest []selector, ended bool) {
	for _, sel := range selectors {
		for len(sel.steps) > 1 && sel.steps[0] == anyDepth {
			rest, sel.steps = append(rest, sel), sel.steps[1:]
		}
		if len(sel.steps) == 0 {
			sel.matched.Store(true)
			ended = true
		} else {
			rest = append(rest, sel)
		}
	}
	return rest, ended
}

const anyDepth = "**"

// advance takes the selectors one step into a directory, and returns those that
// go on at each name. A step that is the very name of an entry is not a glob.
func advance(selectors []selector, entries []store.Info) map[string][]selector {
	below := map[string][]selector{}
	for _, sel := range selectors {
		step, next := sel.steps[0], selector{sel.steps[1:], sel.matched}
		if _, isName := slices.BinarySearchFunc(entries, step, func(i store.Info, s string) int { return strings.Compare(i.Name, s) }); isName {
			below[step] = append(below[step], next)
			continue
		}
		for _, e := range entries {
			switch {
			case step != anyDepth || len(next.steps) == 0:
				if doublestar.MatchUnvalidated(step, e.Name) {
					below[e.Name] = append(below[e.Name], next)
				}
			case e.Mode&(fs.ModeDir|fs.ModeSymlink) != 0:
				below[e.Name] = append(below[e.Name], sel)
			}
		}
	}
	return below
}
