package integration

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

func TestAttributes(t *testing.T) {
	old := File("old", "")
	old.ModTime = -1500
	mnt := Mount(t, Archive(t, old,
		File("f", strings.Repeat("x", 5000)).WithMode(0o640), File("locked", "x").WithMode(0), File("known", "").OwnedBy("daemon", "bin"),
		File("digits", "").OwnedBy("1", "1"), Dir("d/1"), Dir("d/2"), Dir("d/3").WithMode(0o1777), File("d/4", "")))
	me := fmt.Sprintf("%d:%d\n", os.Geteuid(), os.Getegid())
	for script, want := range map[string]string{
		`du -B1 f`:                                       "5120\tf\n",
		`stat -c %h d d/1 f`:                             "5\n2\n1\n",
		`stat -c '%.3Y %a' f`:                            "1700000000.123 640\n",
		`stat -c %y old`:                                 "1969-12-31 23:59:58.500000000 +0000\n",
		`stat -c %A d/3`:                                 "drwxrwxrwt\n",
		`stat -c %u:%g f digits`:                         me + me,
		`stat -c %U:%G known`:                            "daemon:bin\n",
		`test -r locked; cat locked`:                     "x",
		`test -w f || test -x f || echo no`:              "no\n",
		`test -x d; test -r f; echo yes`:                 "yes\n",
		`df -B1 --output=size,avail . | tail -1 | xargs`: "8192 0\n",
	} {
		Equal(t, script, Sh(t, script).In(mnt).OK(), want)
	}
	_, err := unix.Getxattr(filepath.Join(mnt, "f"), "user.absent", nil)
	Equal(t, "xattr", err, error(unix.ENODATA))
}

func TestOldVersionsTakeAttributesFromTheirFiles(t *testing.T) {
	for version := 1; version <= 2; version++ {
		archive := Raw(t, version, "/d dir none 0 0 f \n/d/f file part-0 0 1 \n", "x")
		for name, mode := range map[string]os.FileMode{archive + "/part-0": 0o640, archive: 0o750} {
			when := time.Unix(int64(mode), 0)
			Check(t, os.Chmod(name, mode))
			Check(t, os.Chtimes(name, when, when))
		}
		Equal(t, "attributes", Cmd(t, "stat", "-c", "%a %Y", "d", "d/f").In(Mount(t, archive)).OK(), "750 488\n640 416\n")
	}
}

func TestOwnerOptions(t *testing.T) {
	mnt := Mount(t, "-o", "uid=1234,gid=5678", "-o", "umask=027", Archive(t, File("f", "x").OwnedBy("root", "root")))
	Equal(t, "f", Cmd(t, "stat", "-c", "%u %g %a", mnt+"/f").OK(), "1234 5678 640\n")
}

func TestInodeNumbersAreDistinctAndStable(t *testing.T) {
	archive := Archive(t, File("d/a", ""), File("d/b", ""), File("c", ""))
	first := Sh(t, `stat -c %i . c d d/a d/b`).In(Mount(t, archive)).OK()
	Equal(t, "distinct", Sh(t, `printf %s "$1" | sort -u | wc -l`, first).OK(), "5\n")
	Equal(t, "another mount, by listing", Sh(t, `find . -printf '%i\n'`).In(Mount(t, archive)).OK(), first)
}

// readers returns the first letters of the accounts that can read a file.
func readers(t *testing.T, path string) (letters string) {
	for _, account := range []Account{Alice, Bob, Carol} {
		if r := Cmd(t, "cat", path).As(account).Result(); r.Code == 0 {
			letters += strings.TrimPrefix(account.Name, "ht-")[:1]
		} else {
			Mentions(t, r.Stderr, "Permission denied")
		}
	}
	return letters
}

func TestRootAllowOtherEnforcesModes(t *testing.T) {
	NeedRoot(t)
	archive := Archive(t, File("open", "x"), File("closed", "x").WithMode(0o600),
		File("own", "x").WithMode(0o600).OwnedBy(Bob.Name, Team), File("team", "x").WithMode(0o640).OwnedBy("root", Team),
		Dir("private").WithMode(0o700).OwnedBy(Carol.Name, Team), File("private/sub/f", "x"))
	Equal(t, "by default", readers(t, Mount(t, archive)+"/open"), "")

	byUser := MountPoint(t)
	Check(t, os.Chown(byUser, int(Alice.ID), -1))
	Cmd(t, "harmount", "-o", "allow_other", archive, byUser).As(Alice).OK()
	for _, mnt := range []string{Mount(t, "-o", "allow_other", archive), byUser} {
		for name, want := range map[string]string{"open": "abc", "closed": "", "own": "b", "team": "ab", "private/sub/f": "c"} {
			Equal(t, name, readers(t, filepath.Join(mnt, name)), want)
		}
		Equal(t, "an unknown owner", Cmd(t, "stat", "-c", "%u", mnt+"/open").OK(), Must(user.Lookup("nobody")).Uid+"\n")
	}
	Equal(t, "below a private directory", readers(t, Mount(t, "-o", "allow_other", archive+"/private/sub")+"/f"), "c")
}

func TestRootAllowOtherKeepsWhatTheArchiveHides(t *testing.T) {
	NeedRoot(t)
	for script, want := range map[string]string{
		`chmod 700 .`:                                            "",
		`chown ht-bob .; chmod 700 .`:                            "b",
		`chgrp ht-team .; chmod 750 .`:                           "ab",
		`chgrp ht-team .; chmod 705 .`:                           "c",
		`chown ht-carol:ht-team part-0; chmod 600 part-0`:        "c",
		`chgrp ht-team _index; chmod 640 _index`:                 "ab",
		`chgrp ht-team .; chmod 700 .; setfacl -m u:daemon:rx .`: "",
	} {
		archive := Archive(t, File("f", "x"))
		Sh(t, script).In(archive).OK()
		Equal(t, script, readers(t, Mount(t, "-o", "allow_other", archive)+"/f"), want)
	}
}
