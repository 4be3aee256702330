package main

import (
	"cmp"
	"io"
	"path"
	"strings"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/text"
	"github.com/harmount/harmount/harfs/tree"
	"github.com/harmount/harmount/harfs/view"
)

// A source is what gets mounted.
type source struct {
	io.Closer
	view     view.View
	place    store.Location
	url      string
	name     string // for the default mount point
	problems []error
}

func (s *settings) open(name string) (source, error) {
	var textBudget int64
	if s.text {
		textBudget = s.source.ShareCache()
	}
	opened, err := s.openStored(name)
	if err == nil && s.text {
		opened.view = text.New(opened.view, textBudget)
	}
	return opened, err
}

func (s *settings) openStored(name string) (source, error) {
	options := s.source.Options(s.mount.AllowOther)
	if s.tree {
		options.Warn = func(err error) { s.mount.Report(err) } // set by the time that an archive is entered
		t, err := tree.Open(name, options, s.indexBudget.Bytes)
		if err != nil {
			return source{}, err
		}
		top := t.Location()
		return source{t, t, top, top.String(), cmp.Or(strings.Trim(path.Base(top.Path), "/"), "tree"), nil}, nil
	}
	a, err := options.Open(name)
	if err != nil {
		return source{}, err
	}
	return source{a, a.View, a.Location(), a.String(), a.Name(), a.CheckParts()}, nil
}
