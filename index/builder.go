package index

import (
	"fmt"
	"math"
	"strings"
)

// A builder collects lines, in any order, into the tables of an Index.
type builder struct {
	*Index
	rootFileName string
	rootIsDir    bool

	dirByName  map[dirKey]uint32
	lastDir    memo
	partByName interner
	ownerByKey interner
}

type dirKey struct {
	parent uint32
	name   string
}

// A memo remembers one answer: neighbouring lines mostly ask the same question.
type memo struct {
	key   []byte
	value uint32
}

func (m *memo) set(key string, value uint32) { m.key, m.value = append(m.key[:0], key...), value }

// An interner numbers distinct strings in order of appearance.
type interner struct {
	numbers map[string]uint32
	last    memo
}

func (in *interner) number(key string) (n uint32, isNew bool) {
	if len(in.numbers) > 0 && key == string(in.last.key) {
		return in.last.value, false
	}
	n, known := in.numbers[key]
	if !known {
		n = uint32(len(in.numbers))
		in.numbers[strings.Clone(key)] = n
	}
	in.last.set(key, n)
	return n, !known
}

func newBuilder(version int, rootFileName string, expectedLines int64) *builder {
	x := &Index{Version: version, rows: make([]row, 1, expectedLines+2), dirs: make([]directory, 1)}
	x.rows[0] = row{name: x.names.add(""), isDir: true}
	return &builder{
		Index:        x,
		rootFileName: rootFileName,
		dirByName:    map[dirKey]uint32{},
		partByName:   interner{numbers: map[string]uint32{}},
		ownerByKey:   interner{numbers: map[string]uint32{}},
	}
}

func (b *builder) add(l *line) error {
	path := l.path
	if path == "" && !l.isDir {
		b.RootIsFile, path = true, "/"+b.rootFileName
	} else {
		b.rootIsDir = true
	}
	if b.RootIsFile && b.rootIsDir {
		return errFileAndDirectory("/")
	}
	if len(path) > MaxDepth && strings.Count(path, "/") > MaxDepth {
		return limitf("a path is more than %d levels deep, which is the limit", MaxDepth)
	}

	var r *row
	var err error
	if l.isDir {
		r, err = b.addDirectory(path)
	} else {
		r, err = b.addFile(path, l)
	}
	if err != nil {
		return fmt.Errorf("%.200q: %w", path, err)
	}
	if b.Version < 3 {
		return nil
	}
	r.hasAttr, r.modTime, r.mode = true, l.modTime, l.mode
	var isNew bool
	if r.owner, isNew = b.ownerByKey.number(l.owners); isNew {
		o, err := parseOwnership(l.owners)
		b.owners = append(b.owners, o)
		return err
	}
	return nil
}

func (b *builder) addDirectory(path string) (*row, error) {
	d, err := b.directory(path)
	if err != nil {
		return nil, err
	}
	return &b.rows[b.dirs[d].row], nil
}

func (b *builder) addFile(path string, l *line) (*row, error) {
	dir, name := splitPath(path)
	parent, err := b.directory(dir)
	if err != nil {
		return nil, err
	}
	part, isNew := b.partByName.number(l.part)
	if isNew {
		if checkName(l.part) != nil || strings.ContainsAny(l.part, `/\`) {
			return nil, fmt.Errorf("part %.100q is not a file inside the archive's directory", l.part)
		}
		b.Parts = append(b.Parts, Part{Name: strings.Clone(l.part)})
	}
	if l.size > 0 {
		b.Parts[part].End = max(b.Parts[part].End, l.offset+l.size)
	}
	b.countFile(l.size)
	return b.addRow(name, row{parent: parent, link: part, offset: l.offset, size: l.size})
}

func (b *builder) countFile(size int64) {
	b.Files++
	b.Bytes += min(size, math.MaxInt64-b.Bytes)
}

// directory returns the position in dirs of path, adding what is missing of it.
func (b *builder) directory(path string) (uint32, error) {
	if path == string(b.lastDir.key) {
		return b.lastDir.value, nil
	}
	var d uint32
	for rest, more := strings.CutPrefix(path, "/"); more; {
		var name string
		name, rest, more = strings.Cut(rest, "/")
		child, known := b.dirByName[dirKey{d, name}]
		if !known {
			child = uint32(len(b.dirs))
			r, err := b.addRow(name, row{parent: d, link: child, isDir: true})
			if err != nil {
				return 0, err
			}
			b.dirs = append(b.dirs, directory{row: uint32(len(b.rows) - 1)})
			b.dirs[d].subdirs++
			b.dirByName[dirKey{d, b.names.get(r.name)}] = child
		}
		d = child
	}
	b.lastDir.set(path, d)
	return d, nil
}

func (b *builder) addRow(name string, r row) (*row, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	if len(b.rows) == MaxEntries {
		return nil, errTooManyEntries
	}
	r.name = b.names.add(name)
	b.dirs[r.parent].count++
	b.rows = append(b.rows, r)
	return &b.rows[len(b.rows)-1], nil
}

func checkName(name string) error {
	if len(name) > MaxNameLength {
		return limitf("a name is longer than %d bytes, which is the limit", MaxNameLength)
	}
	if name == "" || name == "." || name == ".." || strings.IndexByte(name, 0) >= 0 {
		return fmt.Errorf("%q cannot be a file name", name)
	}
	return nil
}
