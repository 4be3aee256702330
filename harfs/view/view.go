// Package view is the seam between a read-only tree of files and whatever
// presents it, be that a mount or an io/fs.FS.
package view

import (
	"errors"
	"time"

	"github.com/harmount/harmount/harfs/store"
)

// Node identifies a file or a directory for the life of its View.
type Node uint64

// Root is the top directory of every View. No node is 0.
const Root Node = 1

// ErrGone is the error for a node that has been removed or replaced in the store.
var ErrGone = errors.New("removed or replaced since it was opened; open it again")

// A View is a read-only tree, addressed by number. It is safe for concurrent use.
type View interface {
	// Attr describes a node.
	Attr(node Node) (Attr, error)
	// Lookup finds a name in a directory. An error never means that the name
	// is absent.
	Lookup(dir Node, name string) (attr Attr, found bool, err error)
	// List yields a directory's entries in order, from the one at the given
	// position, until yield returns false. The Attr is only valid during the call.
	List(dir Node, from int, yield func(*Attr) bool) error
	// Read fills p from a file at off. It returns less than len(p) only at the
	// file's end, which is no error.
	Read(file Node, p []byte, off int64) (int, error)
	// Peek fills p with a whole file if that takes no wait for remote storage,
	// and reports whether it did. It is for reading ahead, so it has no errors.
	Peek(file Node, p []byte) bool
	// Path names a node in messages, from the root and with no leading slash.
	// It never waits for storage.
	Path(node Node) string
	// Totals returns the number of nodes and the bytes in all files, as far as
	// they are known. It never waits for storage.
	Totals() (nodes, bytes int64)
}

// Attr describes a file or a directory.
type Attr struct {
	Node     Node
	Name     string
	Parent   Node // the root is its own parent
	Position int  // in the parent's listing

	Inode   uint64 // distinct, and the same each time the source is opened
	Size    int64
	Links   uint32
	ModTime time.Time
	store.Access
	Target string // of a symbolic link

	// Part and Offset say where a member's stored bytes lie. Part is empty for all else.
	Part   string
	Offset int64

	// Expires is when the name may have come to mean another node, or the
	// attributes may have changed. It is zero for never.
	Expires time.Time
	// Changing marks a directory whose entries can change.
	Changing bool
	// Unsized marks a file in a listing whose size would take work to learn.
	// Attr and Lookup do that work.
	Unsized bool

	// Guards are the files and directories, hidden from the view, that someone
	// would have to read or pass through to get at this node in its store.
	Guards []store.Access
}
