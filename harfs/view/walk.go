package view

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// An Entry is a node with its path from the root, which is "." for the root.
type Entry struct {
	Path string
	Attr
}

// Clean turns a path as users type it, perhaps with a slash at either end, into one for Resolve.
func Clean(name string) string { return path.Clean("./" + name) }

// Match returns, for each pattern, the entry with that path or, if there is none,
// those that match it as a glob with *, ?, [a-z], {a,b} and **. Finding nothing is
// an error. No patterns mean the root. Several views must have the same nodes
// under different names, any of which will do.
func Match(patterns []string, views ...View) (entries []Entry, err error) {
	if len(patterns) == 0 {
		patterns = []string{"."}
	}
	for _, pattern := range patterns {
		matches, err := resolveAll([]string{Clean(pattern)}, views)
		if err == nil && len(matches) == 0 && doublestar.ValidatePattern(Clean(pattern)) {
			matches, err = glob(Clean(pattern), views)
		}
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			return nil, noMatchError(pattern)
		}
		entries = append(entries, matches...)
	}
	return entries, nil
}

func glob(pattern string, views []View) ([]Entry, error) {
	var paths []string
	for _, v := range views {
		found, err := doublestar.Glob(FS{v}, pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	slices.Sort(paths)
	return resolveAll(paths, views)
}

// resolveAll leaves out paths that are absent, and gives each node once.
func resolveAll(paths []string, views []View) (entries []Entry, err error) {
	seen := map[Node]bool{}
	for _, name := range paths {
		for _, v := range views {
			attr, err := Resolve(v, name)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
				continue
			}
			if err != nil {
				return nil, err
			}
			if !seen[attr.Node] {
				seen[attr.Node], entries = true, append(entries, Entry{name, attr})
			}
			break
		}
	}
	return entries, nil
}

type noMatchError string

func (e noMatchError) Error() string {
	return fmt.Sprintf("no member is called or matches %q; har ls -R lists them all", string(e))
}

func (noMatchError) Unwrap() error { return fs.ErrNotExist }

// Walk visits what lies below a directory, depth first in listing order. When a
// directory cannot be listed, it is visited again with the error. visit returns
// fs.SkipDir to stay out of a directory; any other error ends the walk.
func Walk(v View, dir Entry, visit func(*Entry, error) error) (err error) {
	prefix := strings.TrimPrefix(dir.Path+"/", "./")
	var entry Entry
	listErr := v.List(dir.Node, 0, func(attr *Attr) bool {
		entry = Entry{prefix + attr.Name, *attr}
		if err = visit(&entry, nil); err == nil && attr.Mode.IsDir() {
			err = Walk(v, entry, visit)
		} else if errors.Is(err, fs.SkipDir) {
			err = nil
		}
		return err == nil
	})
	if err == nil && listErr != nil {
		return visit(&dir, listErr)
	}
	return err
}
