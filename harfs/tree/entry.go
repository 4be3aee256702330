package tree

import (
	"hash/fnv"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
)

// A file written this recently will likely change again, and is checked at each use.
const settlingTime = time.Minute

// An entry is one version of a file, a link or an archive, or else a directory.
type entry struct {
	number           uint64
	parent           *entry
	path             string
	inode            uint64
	isDir, isArchive bool
	monitor          atomic.Pointer[harfs.Monitor] // set when an archive is first entered

	// Guarded by the tree's mutex.
	info     store.Info
	checked  time.Time // when the store was asked for info
	position int

	// For a regular file. Its size is final once the store has confirmed it.
	sizeIsFinal bool
	file        *harfs.StoredFile // nil until it is read

	// For an ordinary directory.
	children map[string]*entry
	listing  *listing
	listed   time.Time // zero if an entry of the listing has been forgotten since

	// For an archive that has been entered: when its files were last found unchanged.
	confirmed time.Time

	// For an archive: see ahead.go.
	visit       visit
	openedAhead time.Time
}

func (e *entry) node() view.Node { return view.Node(e.number<<memberBits) | view.Root }

func (e *entry) expires() time.Time {
	isInFlux := e.info.Unclosed || e.info.Unconfirmed || e.checked.Sub(e.info.ModTime).Abs() < settlingTime
	switch {
	case !e.confirmed.IsZero() && e.confirmed.Before(e.checked):
		return e.confirmed.Add(view.Freshness)
	case e.info.Mode.IsRegular() && isInFlux:
		return e.checked
	}
	return e.checked.Add(view.Freshness)
}

// isStill reports whether the entry can go on standing for what the store has now.
func (e *entry) isStill(now store.Info) bool {
	switch {
	case e.info.Mode.Type() != now.Mode.Type():
		return false
	case e.isDir:
		return !e.isArchive || e.info.ID == now.ID
	case e.sizeIsFinal && !now.Unconfirmed && e.info.Size != now.Size: // an open file on HDFS grows within one version
		return false
	case e.file != nil:
		return e.file.Version == now.Version
	}
	// None of its bytes have been read, so a chmod need not make it a new node.
	return e.info.SameVersion(now) || e.info.LooksUnchanged(now)
}

func (e *entry) set(info store.Info, asked time.Time) {
	if e.sizeIsFinal {
		info.Size = e.info.Size
	}
	e.info, e.checked = info, asked
	e.sizeIsFinal = e.sizeIsFinal || !info.Unconfirmed
}

// add, forget, isKnown and update need the tree's mutex.
func (t *Tree) add(parent *entry, info store.Info) *entry {
	e := &entry{number: t.next, parent: parent, isDir: info.Mode.IsDir()}
	e.isArchive = e.isDir && strings.HasSuffix(info.Name, harfs.Suffix)
	e.set(info, time.Now())
	if parent != nil {
		if parent.children == nil {
			parent.children = map[string]*entry{}
		}
		e.path, parent.children[info.Name] = path.Join(parent.path, info.Name), e
	}
	// The inode number comes from the path alone, so that it holds across mounts. Members count on from it.
	hash := fnv.New64()
	hash.Write([]byte(e.path + "\x00\x00\x00\x00")) // the padding spreads near names far apart
	e.inode = hash.Sum64()>>1 + 1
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
		e.file.Close()
	}
}

func (t *Tree) isKnown(e *entry) bool { return t.entries[e.number] == e }

// update records what the store said of a name when it was asked.
func (t *Tree) update(dir *entry, info store.Info, asked time.Time) *entry {
	e := dir.children[info.Name]
	if e != nil && e.checked.After(asked) && (info.Unconfirmed || !e.info.Unconfirmed) {
		return e // a later answer has overtaken this one
	}
	if e != nil && !e.isStill(info) {
		t.forget(e)
		e = nil
	}
	if e == nil {
		e = t.add(dir, info)
	}
	e.set(info, asked)
	return e
}

// unreadGate is that of an archive whose index has not been read.
var unreadGate = new(view.Gate)

func (t *Tree) describe(e *entry) view.Attr {
	t.mu.Lock()
	defer t.mu.Unlock()
	attr := view.Attr{
		Node: e.node(), Name: t.shownName(e), Parent: view.Root, Position: e.position, Inode: e.inode, Links: 1,
		ModTime: e.info.ModTime, Access: e.info.Access, Target: e.info.Target,
		Expires: e.expires(), Changing: e.isDir && !e.isArchive, Unsized: e.info.Unconfirmed,
	}
	if !e.isDir {
		attr.Size = e.info.Size
	}
	if e.parent != nil {
		attr.Parent = e.parent.node()
	}
	if e.isArchive {
		attr.Archive, attr.Gate = attr.Node, unreadGate
	}
	if monitor := e.monitor.Load(); monitor != nil {
		attr.Gate = monitor.LastGate()
	}
	return attr
}

func (t *Tree) hasFinalSize(e *entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return e.sizeIsFinal
}

// open gives access to a regular file that is no member. It never waits for remote storage.
func (t *Tree) open(e *entry) (file *harfs.StoredFile, size int64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, err := view.Clip(e.info.Mode, 0, nil, 0); err != nil {
		return nil, 0, err
	}
	if !t.isKnown(e) || !e.sizeIsFinal {
		return nil, 0, view.ErrGone
	}
	if e.file == nil {
		e.file = t.options.OpenFile(t.top.Join(e.path), e.info)
	}
	return e.file, e.info.Size, nil
}
