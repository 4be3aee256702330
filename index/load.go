package index

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// The shortest possible line, "/a f p 0 0" and its end.
const minLineLength = 11

// Load reads and checks a whole _index. An archive that is one nameless file
// gets a root directory that holds it as rootFileName.
//
// When a path has several lines the last one counts, as in Hadoop. A directory
// that has members but no line is made up.
func Load(m *Master, r *io.SectionReader, rootFileName string) (*Index, error) {
	if err := m.checkIndexSize(r.Size()); err != nil {
		return nil, err
	}
	b := newBuilder(m.Version, rootFileName, min(int64(len(m.Rows))*linesPerRow, r.Size()/minLineLength))
	sum, err := scan(r, m.Version, b.add)
	if err != nil {
		return nil, err
	}
	if sum.end == 0 {
		return nil, &FormatError{IndexFile, 1, errors.New("no entries, not even the root")}
	}
	// A copy made in text mode has gained a byte a line that the rows do not count.
	if sum.end-sum.carriageReturns > m.end() {
		return nil, &FormatError{MasterFile, len(m.Rows) + 1,
			fmt.Errorf("its rows end at byte %d, but %s has %d", m.end(), IndexFile, r.Size())}
	}
	x, hadDuplicates := b.finish()
	if sum.balance != 0 || hadDuplicates {
		if _, err := scan(r, m.Version, x.checkLine); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// checkLine makes sure that nothing which l mentions is missing from the tree.
func (x *Index) checkLine(l *line) error {
	id, _ := x.Resolve(l.path)
	if l.path != "" && x.row(id).isDir != l.isDir {
		return errFileAndDirectory(l.path)
	}
	for _, name := range l.children {
		if _, found := x.Child(id, name); !found {
			return fmt.Errorf("directory %.200q lists %.200q, which has no line", "/"+strings.TrimPrefix(l.path, "/"), name)
		}
	}
	return nil
}

func errFileAndDirectory(path string) error {
	return fmt.Errorf("%.200q is both a file and a directory", path)
}
