package harfs

import (
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/index"
)

// members is the view of one archive. A node is its entry's ID plus one,
// except that whichever directory is shown as the root is view.Root.
type members struct {
	*Archive
	root   index.ID
	only   index.ID // the one file that the root shows, or 0 for all its children
	guards []store.Access

	nodes, bytes int64
}

func newMembers(a *Archive, top index.ID) *members {
	m := &members{Archive: a, root: top}
	if n := a.index.Node(top); !n.Dir {
		m.root, m.only = n.Parent, top
	}

	if top == index.Root {
		m.nodes, m.bytes = int64(a.index.Len()), a.index.Bytes
	} else {
		m.nodes = 1
		m.countBelow(m.root)
	}

	m.guard(a.dir.info.Access)
	m.guard(a.dir.files[index.MasterFile].Access)
	m.guard(a.dir.files[index.IndexFile].Access)
	for _, p := range a.parts {
		if info, present := a.dir.files[p.Name]; present {
			m.guard(info.Access)
		}
	}
	for id := m.root; id != index.Root; {
		id = a.index.Node(id).Parent
		var above view.Attr
		m.describe(id, &above)
		m.guard(above.Access)
	}
	return m
}

func (m *members) countBelow(dir index.ID) {
	first, count := m.children(dir)
	for id := first; id < first+index.ID(count); id++ {
		n := m.index.Node(id)
		if m.nodes, m.bytes = m.nodes+1, m.bytes+min(n.Size, math.MaxInt64-m.bytes); n.Dir {
			m.countBelow(id)
		}
	}
}

func (m *members) guard(access store.Access) {
	if !slices.Contains(m.guards, access) {
		m.guards = append(m.guards, access)
	}
}

func (m *members) id(node view.Node) index.ID {
	if node == view.Root {
		return m.root
	}
	return index.ID(node - 1)
}

func (m *members) node(id index.ID) view.Node {
	if id == m.root {
		return view.Root
	}
	return view.Node(id) + 1
}

func (m *members) children(dir index.ID) (first index.ID, count int) {
	if m.only != 0 {
		return m.only, 1
	}
	return m.index.Children(dir)
}

func (m *members) describe(id index.ID, attr *view.Attr) {
	n := m.index.Node(id)
	first, _ := m.children(n.Parent)
	node := m.node(id)
	*attr = view.Attr{
		Node: node, Name: n.Name, Parent: m.node(n.Parent), Position: int(id - first),
		Inode: uint64(node), Size: n.Size, Links: 1,
	}
	if n.Dir {
		attr.Links = 2
		if m.only == 0 {
			attr.Links += uint32(n.Subdirs)
		}
	} else {
		attr.Part, attr.Offset = m.index.Parts[n.Part].Name, n.Offset
	}
	if id == m.root {
		attr.Parent, attr.Position, attr.Guards = view.Root, 0, m.guards
	}

	if n.HasAttrs {
		attr.ModTime = time.UnixMilli(n.ModTime)
		attr.Access = store.Access{Mode: store.ModeFromBits(n.Mode, n.Dir), Owner: store.Owner{User: n.Owner, Group: n.Group}}
		return
	}
	own := m.dir.info
	if !n.Dir {
		var present bool
		if own, present = m.dir.files[attr.Part]; !present {
			own = m.dir.files[index.IndexFile]
		}
	}
	attr.ModTime = own.ModTime
	attr.Access = store.Access{Mode: store.ModeFromBits(store.ModeBits(own.Mode), n.Dir), Owner: own.Owner}
}

func (m *members) Attr(node view.Node) (attr view.Attr, err error) {
	m.describe(m.id(node), &attr)
	return attr, nil
}

func (m *members) Lookup(dir view.Node, name string) (attr view.Attr, found bool, err error) {
	id, found := m.index.Child(m.id(dir), name)
	if !found || m.only != 0 && id != m.only {
		return attr, false, nil
	}
	m.describe(id, &attr)
	return attr, true, nil
}

func (m *members) List(dir view.Node, from int, yield func(*view.Attr) bool) error {
	first, count := m.children(m.id(dir))
	var attr view.Attr
	for i := from; i < count; i++ {
		if m.describe(first+index.ID(i), &attr); !yield(&attr) {
			break
		}
	}
	return nil
}

func (m *members) Read(file view.Node, p []byte, off int64) (int, error) {
	n := m.index.Node(m.id(file))
	if off < 0 {
		return 0, fs.ErrInvalid
	}
	if off >= n.Size || len(p) == 0 {
		return 0, nil
	}
	p = p[:min(int64(len(p)), n.Size-off)]
	if err := m.parts[n.Part].fill(p, n.Offset+off); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (m *members) Peek(file view.Node, p []byte) bool {
	n := m.index.Node(m.id(file))
	return int64(len(p)) == n.Size && m.parts[n.Part].file.Peek(p, n.Offset)
}

func (m *members) Path(node view.Node) string {
	return strings.TrimPrefix(m.index.Path(m.id(node))[len(m.index.Path(m.root)):], "/")
}

func (m *members) Totals() (nodes, bytes int64) { return m.nodes, m.bytes }
