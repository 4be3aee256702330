package tree

import (
	"context"
	"errors"
	"hash/fnv"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/internal/parallel"
)

const (
	// What the store said is trusted for this long, here and in the kernel together.
	freshness = 3 * time.Second
	// A file written this recently will likely change again, and is checked at each use.
	settlingTime = time.Minute
	// After this the root keeps the attributes that it had.
	rootPatience = time.Second
)

// An entry is one version of a file, a link or an archive, or else a directory.
type entry struct {
	number    uint64
	parent    *entry
	path      string
	inode     uint64
	isArchive bool
	size      int64
	file      func() *harfs.StoredFile // for a regular file

	// Guarded by the tree's mutex.
	info     store.Info
	checked  time.Time
	position int
	children map[string]*entry
	sorted   []*entry
	listed   time.Time // for an archive, when its version was last confirmed
	version  harfs.Version
}

func (e *entry) node() view.Node { return view.Node(e.number<<memberBits) | view.Root }

func (e *entry) expires() time.Time {
	switch {
	case e.version != 0 && e.listed.Before(e.checked):
		return e.listed.Add(freshness)
	case e.file != nil && e.checked.Sub(e.info.ModTime).Abs() < settlingTime:
		return e.checked
	}
	return e.checked.Add(freshness)
}

func (e *entry) isStill(info store.Info) bool {
	if e.info.Mode.Type() != info.Mode.Type() {
		return false
	}
	return info.Mode.IsDir() && (!e.isArchive || e.info.ID == info.ID) || e.info.SameVersion(info)
}

func (t *Tree) add(parent *entry, info store.Info) *entry {
	e := &entry{number: t.next, parent: parent, info: info, checked: time.Now(), isArchive: info.Mode.IsDir() && strings.HasSuffix(info.Name, ".har")}
	if parent != nil {
		if parent.children == nil {
			parent.children = map[string]*entry{}
		}
		e.path, parent.children[info.Name] = path.Join(parent.path, info.Name), e
	}
	// From the path alone, so that it holds across mounts. Members count on from here.
	hash := fnv.New64()
	hash.Write([]byte(e.path + "\x00\x00\x00\x00")) // the padding spreads near names far apart
	e.inode = hash.Sum64()>>1 + 1
	if !info.Mode.IsDir() {
		e.size = info.Size
	}
	if info.Mode.IsRegular() {
		e.file = sync.OnceValue(func() *harfs.StoredFile { return t.options.OpenFile(t.top.Join(e.path), info) })
	}
	t.entries[e.number] = e
	t.next++
	return e
}

func (t *Tree) forget(e *entry) {
	for _, child := range e.children {
		t.forget(child)
	}
	if e.parent != nil && e.parent.children[e.info.Name] == e {
		delete(e.parent.children, e.info.Name)
		e.parent.listed = time.Time{}
	}
	delete(t.entries, e.number)
	t.archives.Drop(e)
	if e.file != nil {
		e.file().Close()
	}
}

func (t *Tree) isKnown(e *entry) bool { return t.entries[e.number] == e }

// update records what the store said of a name when it was asked.
func (t *Tree) update(dir *entry, info store.Info, asked time.Time) *entry {
	e := dir.children[info.Name]
	if e != nil && e.checked.After(asked) {
		return e
	}
	if e != nil && !e.isStill(info) {
		t.forget(e)
		e = nil
	}
	if e == nil {
		e = t.add(dir, info)
	}
	e.info, e.checked = info, asked
	return e
}

func (t *Tree) describe(e *entry) view.Attr {
	t.mu.Lock()
	defer t.mu.Unlock()
	attr := view.Attr{
		Node: e.node(), Name: e.info.Name, Parent: view.Root, Position: e.position, Inode: e.inode, Size: e.size, Links: 1,
		ModTime: e.info.ModTime, Access: e.info.Access, Target: e.info.Target,
		Expires: e.expires(), Changing: e.info.Mode.IsDir() && !e.isArchive,
	}
	if e.parent != nil {
		attr.Parent = e.parent.node()
	}
	return attr
}

// current returns what now has e's name, which may be e, another or nothing.
func (t *Tree) current(e *entry) (*entry, error) {
	if e.parent != nil {
		return t.child(e.parent, path.Base(e.path))
	}
	asked := time.Now()
	if asked.Before(t.describe(e).Expires) {
		return e, nil
	}
	// The mount point itself must not fail, or it could not be unmounted, and every path leads through it.
	ctx, cancel := context.WithTimeout(context.Background(), rootPatience)
	defer cancel()
	info, err := parallel.Await(ctx, func() (store.Info, error) { return t.top.Store.Stat(t.top.Path) })
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil && info.Mode.IsDir() {
		e.info = info
	}
	e.checked = asked
	return e, nil
}

// child asks the store about one name, so that a huge directory need not be listed.
func (t *Tree) child(dir *entry, name string) (*entry, error) {
	asked := time.Now()
	t.mu.Lock()
	e := dir.children[name]
	isFresh := e != nil && asked.Before(e.expires())
	t.mu.Unlock()
	if isFresh {
		return e, nil
	}
	if e != nil {
		if err := t.confirmVersion(e); errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, err
		}
	}
	info, err := t.top.Store.Stat(t.top.Join(path.Join(dir.path, name)).Path)
	if err != nil && !store.IsAbsent(err) {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil && t.isKnown(dir) {
		info.Name = name
		return t.update(dir, info, asked), nil
	}
	if e != nil {
		t.forget(e)
	}
	return nil, nil
}

// listing returns a directory's entries in name order.
func (t *Tree) listing(dir *entry, refresh bool) ([]*entry, error) {
	asked := time.Now()
	t.mu.Lock()
	sorted, isFresh := dir.sorted, asked.Sub(dir.listed) < freshness/3
	t.mu.Unlock()
	if isFresh || !refresh {
		return sorted, nil
	}
	infos, err := t.top.Store.List(t.top.Join(dir.path).Path)
	if err != nil && !store.IsAbsent(err) {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil || !t.isKnown(dir) {
		dir.checked = time.Time{}
		return nil, view.ErrGone
	}
	sorted = make([]*entry, len(infos))
	for i, info := range infos {
		sorted[i] = t.update(dir, info, asked)
		sorted[i].position = i
	}
	for _, e := range dir.children {
		if e.checked.Before(asked) {
			t.forget(e)
		}
	}
	dir.sorted, dir.listed = sorted, asked
	return sorted, nil
}
