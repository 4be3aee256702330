package nofollow

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestBothWaysRefuseLinks(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	err = errors.Join(err, os.Mkdir(dir+"/real", 0o755), os.WriteFile(dir+"/real/file", nil, 0o644),
		os.Symlink("real", dir+"/link"), os.Symlink("file", dir+"/real/link"))
	if err != nil {
		t.Fatal(err)
	}
	for way, open := range map[string]func(string, int) (int, error){"at once": Open, "in steps": openStepByStep} {
		for path, want := range map[string]error{"/real/file": nil, "/real/": nil, "/link/file": unix.ENOTDIR, "/real/link": unix.ELOOP} {
			fd, err := open(dir+path, unix.O_RDONLY|unix.O_NOFOLLOW)
			if !errors.Is(err, want) {
				t.Errorf("%s, %s: got %v, want %v", way, path, err, want)
			}
			if err == nil {
				_ = unix.Close(fd)
			}
		}
	}
}
