package main

import (
	"cmp"
	"io"
	"path"
	"strings"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/mount"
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
	counts   func() mount.StoreCounts
}

func (s *settings) open(name string) (source, error) {
	var textBudget int64
	if s.text {
		textBudget = s.source.ShareCache()
	}
	options := s.source.Options(s.mount.AllowOther)
	opened, err := s.openStored(name, options)
	if err != nil {
		return opened, err
	}
	if s.text {
		opened.view = text.New(opened.view, textBudget)
	}
	opened.counts = func() mount.StoreCounts {
		c := options.CacheFor(opened.place.Store).Stats()
		return mount.StoreCounts{BytesFetched: c.Fetched, CacheHits: c.Hits, CacheMisses: c.Misses, Retries: s.source.Hadoop.Retries()}
	}
	return opened, nil
}

func (s *settings) openStored(name string, options harfs.Options) (source, error) {
	if s.tree {
		options.Warn = func(err error) { <-s.mounted; s.server.Warn(err) } // only a reader enters an archive
		t, err := tree.Open(name, options, s.indexBudget.Bytes)
		if err != nil {
			return source{}, err
		}
		top := t.Location()
		return source{Closer: t, view: t, place: top, url: top.String(), name: cmp.Or(strings.Trim(path.Base(top.Path), "/"), "tree")}, nil
	}
	a, err := options.Open(name)
	if err != nil {
		return source{}, err
	}
	return source{Closer: a, view: a.View, place: a.Location(), url: a.String(), name: a.Name(), problems: a.CheckParts()}, nil
}
