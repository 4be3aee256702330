package index

import (
	"io"
	"slices"
)

// Find reads only the rows of _index that cover the hashes of some files, given
// by their paths with a leading slash, and returns a tree of just those. It
// returns nil if that does not settle the matter and Load must: when a path is
// absent or a directory, or the index is not as Hadoop writes it.
func Find(m *Master, r *io.SectionReader, paths []string) (*Index, error) {
	if r.Size() != m.end() {
		return nil, nil
	}
	hashes := make([]int64, len(paths))
	for i, path := range paths {
		hashes[i] = int64(Hash(path))
	}
	b := newBuilder(m.Version, "", int64(len(paths)))
	for _, row := range m.Rows {
		if !slices.ContainsFunc(hashes, row.covers) {
			continue
		}
		_, err := scan(io.NewSectionReader(r, row.Begin, row.End-row.Begin), m.Version, func(l *line) error {
			if !slices.Contains(paths, l.path) {
				return nil
			}
			return b.add(l)
		})
		if _, isDamage := err.(*FormatError); isDamage { //nolint:errorlint // scan does not wrap it
			return nil, nil // Load knows the line's number
		}
		if err != nil {
			return nil, err
		}
	}
	x, _ := b.finish()
	for _, path := range paths {
		if id, found := x.Resolve(path); !found || x.row(id).isDir {
			return nil, nil
		}
	}
	return x, nil
}

func (r Row) covers(hash int64) bool { return r.Low <= hash && hash <= r.High }
