package integration

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

func wantEIO(t *testing.T, path ...string) {
	t.Helper()
	if data, err := os.ReadFile(filepath.Join(path...)); !errors.Is(err, syscall.EIO) {
		t.Errorf("%q: read %d bytes and %v, want EIO", path, len(data), err)
	}
}

func TestShortAndMissingParts(t *testing.T) {
	archive := Archive(t, File("early", "whole"), File("cut", strings.Repeat("x", 20_000)), File("lost\x1b[2J\n", "x").InPart(1))
	Check(t, AddChecksums(archive))
	Check(t, os.Truncate(archive+"/part-0", 10_000))
	Check(t, os.Remove(archive+"/part-1"))
	mnt := MountPoint(t)
	r := Cmd(t, "harmount", archive, mnt).Result()
	Equal(t, "exit", r.Code, 0)
	Mentions(t, r.Stderr, "part-0 is cut short at byte 10000", "part-1 is missing")

	Equal(t, "entries", len(Must(os.ReadDir(mnt))), 3)
	Equal(t, "early", Read(t, mnt, "early"), "whole")
	wantEIO(t, mnt, "cut")
	wantEIO(t, mnt, "lost\x1b[2J\n")
	Equal(t, "size afterwards", Must(os.Stat(mnt+"/cut")).Size(), 20_000)
	Mentions(t, Log(t), `/lost\x1b[2J\n: `+archive+"/part-1 is missing", "/cut: "+archive+"/part-0 is cut short")
}

func TestChecksumMismatch(t *testing.T) {
	archive := Archive(t, File("good", strings.Repeat("g", 512)), File("bad", "bytes"))
	Check(t, AddChecksums(archive))
	FlipByte(t, archive+"/part-0", 512)
	mnt := Mount(t, archive)
	wantEIO(t, mnt, "bad")
	Equal(t, "good", Read(t, mnt, "good"), strings.Repeat("g", 512))
	Mentions(t, Log(t), "a.har/part-0", "a.har/.part-0.crc")
	Equal(t, "by flag", Read(t, Mount(t, "--no-checksum", archive), "bad"), "cytes")
	Equal(t, "by option", Read(t, Mount(t, "-o", "no-checksum", archive), "bad"), "cytes")
}

func TestBadArchivesAreRefused(t *testing.T) {
	for script, want := range map[string]string{
		`rm a.har/_index`:                     "a.har/_index is missing",
		`rm a.har/_masterindex`:               "a.har/_masterindex is missing",
		`rm a.har/_*; mkdir a.har/_temporary`: "half-written",
		`rm a.har/*`:                          "half-written",
		`rm -r a.har`:                         "a.har: no such file or directory",
		`rm a.har/*; touch a.har/notes`:       "not a Hadoop Archive",
		`rm -r a.har; printf '\xef\xbb\xbf {"log":{}}' >a.har`: "HTTP Archive",
		`rm -r a.har; echo text >a.har`:                        "a Hadoop Archive is a directory",
		`sed -i 1s/3/7777/ a.har/_masterindex`:                 "a.har/_masterindex line 1: version 7777",
		`truncate -s 2 a.har/_masterindex`:                     "a.har/_masterindex line 2: cut short",
		`truncate -s 70 a.har/_index`:                          "a.har/_index: cut short at byte 70",
		`sed -i 's/ 0 10 / 0 -1 /' a.har/_index`:               "a.har/_index line 2: length -1 is negative",
		`sed -i 's|part-0|../foo|' a.har/_index`:               `a.har/_index line 2: "/abcde": part "../foo"`,
		`sed -i 's|%2Fabcde|%2F..%2F|' a.har/_index`:           `a.har/_index line 2: "/../": ".." cannot be a file name`,
		`rm a.har/_index; mkfifo a.har/_index`:                 "not a regular file",
	} {
		dir := filepath.Dir(Archive(t, File("abcde", "0123456789")))
		Sh(t, script).In(dir).OK()
		Cmd(t, "harmount", "a.har").In(dir).Fails(1, "harmount: ", want)
		if _, err := os.Lstat(dir + "/a"); err == nil {
			t.Errorf("%s: a mount point was left", script)
		}
	}
	Cmd(t, "harmount", Testdata("hadoop/basic.har/nope"), MountPoint(t)).Fails(1, `no member "nope"`)
}

func TestReplacedWhileMounted(t *testing.T) {
	const size = 16 << 20
	for _, script := range []string{`rm -r "$1"; mv "$2" "$1"`, `cp "$2"/* "$1"`, `mv "$1" "$1.old"; mv "$2" "$1"`, `rm -r "$1"`} {
		build := func(fill string) string {
			return Archive(t, File("open", strings.Repeat(fill, size)), File("unopened", fill).InPart(1))
		}
		archive := build("o")
		mnt := Mount(t, archive)
		Equal(t, "start", pread(t, openFile(t, mnt, "open"), 1, 0), "o")
		Sh(t, script, archive, build("n")).OK()
		for name, want := range map[string]int{"open": size, "unopened": 1} {
			data, err := os.ReadFile(filepath.Join(mnt, name))
			if strings.Trim(string(data), "o") != "" || len(data) != want && !errors.Is(err, syscall.EIO) {
				t.Errorf("%s: %s gave %d bytes, %v", script, name, len(data), err)
			}
		}
	}
}
