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

// Match returns the entry with this path or, if there is none, those that match
// it as a glob with *, ?, [a-z], {a,b} and **. Finding nothing is an error.
func Match(v View, pattern string) ([]Entry, error) {
	paths := []string{Clean(pattern)}
	if _, err := Resolve(v, paths[0]); errors.Is(err, fs.ErrNotExist) && doublestar.ValidatePattern(paths[0]) {
		if paths, err = doublestar.Glob(FS{v}, paths[0], doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow()); err != nil {
			return nil, err
		}
		slices.Sort(paths)
	}
	var entries []Entry
	for _, name := range slices.Compact(paths) {
		attr, err := Resolve(v, name)
		if err == nil {
			entries = append(entries, Entry{name, attr})
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrInvalid) {
			return nil, err
		}
	}
	if len(entries) == 0 {
		return nil, noMatchError(pattern)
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
