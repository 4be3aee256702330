package hartest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/harmount/harmount/harfs/store"
)

// A Manifest says what a tree holds, by path.
type Manifest map[string]Record

// A Record is one line of a fixture's manifest. Mode is empty where the archive
// stores no attributes.
type Record struct {
	Path    string `json:"path"`
	Type    string `json:"type"`
	Size    int64  `json:"size"`
	SHA256  string `json:"sha256"`
	Mode    string `json:"mode"`
	ModTime int64  `json:"mtime_ms"`
	Owner   string `json:"owner"`
	Group   string `json:"group"`
}

// Fixtures returns the archives that Hadoop wrote, below the given testdata directory.
func Fixtures(t testing.TB, testdata string) []string {
	t.Helper()
	archives := Must(filepath.Glob(filepath.Join(testdata, "hadoop", "*.har")))
	if len(archives) == 0 {
		t.Fatal("no archives in", testdata)
	}
	return archives
}

// ReadManifest reads the manifest that lies beside a fixture.
func ReadManifest(archive string) Manifest {
	stem := strings.TrimSuffix(archive, ".har")
	manifest := Manifest{}
	for line := range bytes.Lines(Must(os.ReadFile(stem + ".manifest.jsonl"))) {
		var r Record
		Must(0, json.Unmarshal(line, &r))
		if r.Path == "" {
			r.Path = filepath.Base(stem)
		}
		manifest[r.Path] = r
	}
	return manifest
}

// ManifestOf describes a model that lists all of its directories.
func ManifestOf(members []Member) Manifest {
	manifest := Manifest{}
	for _, m := range members {
		r := newRecord(m.Path, m.Dir, m.Data, m.Mode, m.ModTime)
		r.Owner, r.Group = m.Owner, m.Group
		manifest[m.Path] = r
	}
	return manifest
}

func newRecord(path string, isDir bool, data []byte, mode uint16, modTime int64) Record {
	r := Record{Path: path, Type: "dir", Mode: fmt.Sprintf("%04o", mode), ModTime: modTime}
	if !isDir {
		r.Type, r.Size, r.SHA256 = "file", int64(len(data)), fmt.Sprintf("%x", sha256.Sum256(data))
	}
	return r
}

// Compare fails the test unless tree holds just the manifest's names, with its
// contents, modes and times. Owners depend on the host and are left to the caller.
func (m Manifest) Compare(t testing.TB, tree fs.FS) {
	t.Helper()
	seen := 0
	Check(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		seen++
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var data []byte
		if !entry.IsDir() {
			if data, err = fs.ReadFile(tree, path); err != nil {
				return err
			}
			Equal(t, path+" size", info.Size(), int64(len(data)))
		}
		want := m[path]
		got := newRecord(path, entry.IsDir(), data, store.ModeBits(info.Mode()), info.ModTime().UnixMilli())
		if got.Owner, got.Group = want.Owner, want.Group; want.Mode == "" {
			got.Mode, got.ModTime = "", 0
		}
		Equal(t, path, got, want)
		return nil
	}))
	Equal(t, "entries", seen, len(m))
}
