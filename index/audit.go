package index

import (
	"cmp"
	"fmt"
	"io"
)

// Audit reports what Load forgives but Hadoop, or a lookup by hash, would
// stumble on. x is what Load made of the same files.
func Audit(m *Master, r *io.SectionReader, x *Index, report func(*FormatError)) error {
	fault := func(file string, line int, format string, args ...any) {
		report(&FormatError{file, line, fmt.Errorf(format, args...)})
	}
	if r.Size() != m.end() {
		fault(MasterFile, len(m.Rows)+1, "its rows end at byte %d, but %s has %d", m.end(), IndexFile, r.Size())
	}
	hasLine, isListed := make([]bool, x.Len()), make([]bool, x.Len())
	row, previous := 0, int64(0)
	_, err := scan(r, m.Version, func(l *line) error {
		path := cmp.Or(l.path, "/")
		hash := int64(Hash(path))
		if hash < previous {
			fault(IndexFile, l.number, "%q is out of hash order", path)
		}
		previous = hash
		for row+1 < len(m.Rows) && l.start >= m.Rows[row].End {
			if row++; l.start != m.Rows[row].Begin {
				fault(MasterFile, row+2, "byte %d of %s is not the start of a line", m.Rows[row].Begin, IndexFile)
			}
		}
		if !m.Rows[row].covers(hash) {
			fault(MasterFile, row+2, "the row leaves out hash %d of %q, which lies in its bytes", hash, path)
		}

		id, _ := x.Resolve(l.path)
		hasLine[id] = true
		if first, count := x.Children(id); l.isDir {
			clear(isListed[first:][:count]) // only a directory's last line counts
		}
		for _, name := range l.children {
			child, _ := x.Child(id, name)
			isListed[child] = true
		}
		return nil
	})
	if err != nil || x.RootIsFile {
		return err
	}
	for id := range ID(x.Len()) {
		if parent := x.Node(id).Parent; !hasLine[id] {
			fault(IndexFile, 0, "the parent directory %q has no line", "/"+x.Path(id))
		} else if id != Root && hasLine[parent] && !isListed[id] {
			fault(IndexFile, 0, "%q is missing from its directory's line", "/"+x.Path(id))
		}
	}
	return nil
}
