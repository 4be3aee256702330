package harfs

import (
	"hash/maphash"
	"strings"

	"github.com/harmount/harmount/harfs/store"
)

// A Version differs, within one process, whenever an archive's files or their
// modes and owners do. It is never 0.
type Version uint64

var versionSeed = maphash.MakeSeed()

// Version returns the version that was opened.
func (a *Archive) Version() Version { return a.dir.version() }

// VersionAt returns the version of what is at place now, without reading any file.
func (o Options) VersionAt(place store.Location) (Version, error) {
	dir := &archiveDir{Location: place, options: o}
	err := dir.list()
	return dir.version(), err
}

func (d *archiveDir) version() (sum Version) {
	for name, info := range d.files {
		if !info.Mode.IsDir() && !strings.Contains(name, "_SUCCESS") {
			sum += Version(maphash.Comparable(versionSeed, struct {
				name                    string
				id                      uint64
				size, changed, modified int64
				access                  store.Access
			}{name, info.ID, info.Size, info.Changed, info.ModTime.UnixNano(), info.Access}))
		}
	}
	return sum | 1
}
