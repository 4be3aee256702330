package harfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/index"
)

// An original is a file or a directory that is to be archived, or was.
type original struct {
	store.Info
	parent   *original
	children []*original
	isWhole  bool // a directory with all of its children
}

// path is from the top, with a leading slash, and empty for the top itself.
func (o *original) path() string {
	if o.parent == nil {
		return ""
	}
	return o.parent.path() + "/" + o.Name
}

// each visits o and all below it, depth first in name order.
func (o *original) each(visit func(*original)) {
	visit(o)
	for _, child := range o.children {
		child.each(visit)
	}
}

// A survey lists a tree of originals, several directories at a time.
type survey struct {
	*job
	store.Location
	followLinks bool
	skip        string // the URL of the archive itself

	ctx     context.Context
	abort   context.CancelCauseFunc
	spare   chan struct{}
	pending sync.WaitGroup
}

// run lists the whole tree, or what the patterns match in it. A file stands for
// its directory with only that file in it.
func (s *survey) run(ctx context.Context, patterns []string) (*original, error) {
	if local, isLocal := s.Store.(store.Local); isLocal {
		local.FindACLs = true
		s.Store = local
	}
	info, err := s.Store.Stat(s.Path)
	if err != nil {
		return nil, adviseOnAccess(s.Location, err)
	}
	if !info.Mode.IsDir() {
		if len(patterns) > 0 {
			return nil, fmt.Errorf("%s is a file, so no paths lie below it; name a directory first", s.Location)
		}
		patterns, s.Path = []string{path.Base(s.Path)}, path.Dir(s.Path)
		if info, err = s.Store.Stat(s.Path); err != nil {
			return nil, err
		}
	}
	selectors, err := s.parse(patterns)
	if err != nil {
		return nil, err
	}

	s.ctx, s.abort = context.WithCancelCause(ctx)
	defer s.abort(nil)
	s.spare = make(chan struct{}, workersFor(s.Store)-1)
	top := &original{Info: info}
	s.list(top, selectors, len(selectors) == 0)
	s.pending.Wait()
	if err := context.Cause(s.ctx); err != nil {
		return nil, err
	}
	for i, sel := range selectors {
		if !sel.matched.Load() {
			s.problem(fmt.Errorf("nothing in %s is called or matches %q; paths are relative to that directory", s.Location, patterns[i]))
		}
	}
	return top, nil
}

// list fills in dir's children: all if it is wanted whole or a selector has
// ended, else those that lead to a match. It reports whether dir is wanted.
func (s *survey) list(dir *original, selectors []selector, whole bool) (wanted bool) {
	selectors, ended := settle(selectors)
	whole = whole || ended
	dir.isWhole = whole
	here := s.Join(dir.path())
	infos, err := s.Store.List(here.Path)
	if err = cmp.Or(s.ctx.Err(), store.Cause(err)); err != nil {
		if fatal := s.memberFailed(here.String(), err); fatal != nil {
			s.abort(fatal)
		}
		return whole
	}
	selected := advance(selectors, infos)
	for _, info := range infos {
		below := selected[info.Name]
		if !whole && len(below) == 0 || info.Mode.IsDir() && here.Join(info.Name).String() == s.skip {
			continue
		}
		if child := (&original{Info: info, parent: dir}); s.visit(child, below, whole) {
			dir.children = append(dir.children, child)
		}
	}
	return whole || len(dir.children) > 0
}

func (s *survey) visit(o *original, selectors []selector, whole bool) (wanted bool) {
	if err := s.resolve(o); err != nil {
		settle(selectors)
		s.problem(fmt.Errorf("%s: %w", s.Join(o.path()), err))
		return false
	}
	if !o.Mode.IsDir() {
		_, ended := settle(selectors)
		return whole || ended
	}
	if whole {
		select {
		case s.spare <- struct{}{}:
			s.pending.Go(func() { s.list(o, selectors, true); <-s.spare })
			return true
		default:
		}
	}
	return s.list(o, selectors, whole)
}

// resolve follows a link, and refuses what an archive cannot hold.
func (s *survey) resolve(o *original) error {
	if o.Mode&fs.ModeSymlink != 0 {
		if !s.followLinks {
			return errors.New("a symbolic link, which an archive cannot hold; remove it, or store a copy of its target with --follow-links")
		}
		target, err := s.Store.Stat(s.Join(o.path()).Path)
		if err != nil {
			return fmt.Errorf("a link that leads nowhere (%w); remove it", store.Cause(err))
		}
		target.Name = o.Name
		o.Info = target
	}
	if !o.Mode.IsDir() && !o.Mode.IsRegular() {
		return errors.New("a device, a socket or a FIFO, which an archive cannot hold; remove it, or name the other paths")
	}
	if o.Mode.IsDir() {
		depth := 1
		for above := o.parent; above != nil; above, depth = above.parent, depth+1 {
			if s.followLinks && o.ID != 0 && above.SameVersion(o.Info) {
				return errors.New("a link to a directory above it, which would never end; remove it")
			}
		}
		if depth > index.MaxDepth {
			return fmt.Errorf("more than %d levels deep, which is the limit", index.MaxDepth)
		}
	}
	return nil
}
