package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/harmount/harmount/index"
	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

func TestHarOnFixtures(t *testing.T) {
	for _, archive := range Fixtures(t, Testdata("")) {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			manifest, dest := ReadManifest(archive), TempDir(t)+"/new/dest"
			listing := Cmd(t, "har", "ls", "-R", "--json", archive).OK()
			Equal(t, "lines", strings.Count(listing, "\n"), len(manifest))
			for line := range strings.Lines(listing) {
				var got Record
				Check(t, json.Unmarshal([]byte(line), &got))
				if want := manifest[got.Path]; want.Mode != "" {
					got.SHA256 = want.SHA256
					Equal(t, got.Path, got, want)
				}
			}
			Cmd(t, "har", "extract", archive, dest).OK()
			manifest.Compare(t, os.DirFS(dest))
			Mentions(t, Cmd(t, "har", "verify", archive).OK(), "OK", "checksums")
			if filepath.Base(archive) != "buckets.har" {
				Sh(t, `har ls -R0 "$1" | while IFS= read -rd '' p; do [ -d "$2/$p" ] || har cat "$1" -- "$p" | cmp - "$2/$p"; done`, archive, dest).OK()
			}
			Mentions(t, Cmd(t, "har", "verify", archive, "--against", dest).OK(), "every byte matches")
		})
	}
}

func TestHarNaming(t *testing.T) {
	dir := filepath.Dir(Archive(t, File("dt=1/a", "A"), File("dt=2/b", "B"), File("x[1]", "literal"), File("x1", "glob"), File("e\x1b[2J", "").WithMode(0o1640)))
	for script, want := range map[string]string{
		`har ls a.har/dt=1/`:                                   "a\n",
		`har ls a.har ./dt=1/ /x1`:                             "dt=1/a\nx1\n",
		`har ls 'a.har/dt=*/*'`:                                "dt=1/a\ndt=2/b\n",
		`har ls a.har '**/{a,b}'`:                              "dt=1/a\ndt=2/b\n",
		`har cat 'a.har/dt=?' '*'`:                             "AB",
		`har cat a.har/dt=2 b`:                                 "B",
		`har cat a.har x1 dt=1/a x1`:                           "globAglob",
		`har cat 'a.har/x[1]'`:                                 "literal",
		`har cat a.har 'x[0-9]'`:                               "glob",
		`har ls -l a.har 'e*'`:                                 "-rw-r----T etl-stranger etl-strangers            0 2023-11-14 22:13 e\x1b[2J\n",
		`script -qec "har ls a.har 'e*'" /dev/null </dev/null`: `e\x1b[2J` + "\r\n",
		`har info a.har | tail -n +2 | xargs`:                  "version: 3 files: 5 directories: 2 bytes: 13 (13 B) parts: 1 part-0 13 bytes, no checksums\n",
		`har info --json a.har`:                                `{"version":3,"files":5,"directories":2,"bytes":13,"parts":[{"name":"part-0","size":13,"missing":false,"checksums":false}]}` + "\n",
	} {
		Equal(t, script, Sh(t, script).In(dir).OK(), want)
	}
	for args, want := range map[string]string{
		"ls a.har/dt=3*": "matches", "ls a.har nope": "nope", "cat a.har/nope": "nope", "cat a.har x1 nope": "nope", "cat a.har/dt=1": "is a directory",
		"cat a.har": "is a directory", "cat a.har x1 dt=1": "is a directory", "cat a.har ../x1": "../x1", "extract a.har out nope": "nope", "info b.har": "b.har",
	} {
		Cmd(t, "har", strings.Fields(args)...).In(dir).Fails(1, want)
	}
	for _, args := range []string{"", "bogus", "ls", "ls --bogus a.har", "extract a.har", "create --mode 9 b.har .", "archive out"} {
		Cmd(t, "har", strings.Fields(args)...).In(dir).Fails(2, "--help")
	}
}

func TestHarCatReadsOnlyItsRows(t *testing.T) {
	members := manyFiles(10, 500)
	archive := Archive(t, members...)
	text := Read(t, archive, "_index")
	Put(t, archive+"/_index", strings.Replace(text, "%2F009%2F0499 file part-0 2", "%2F009%2F0499 file part-0 -", 1))
	last := slices.MaxFunc(members, func(a, b Member) int { return cmp.Compare(index.Hash("/"+a.Path), index.Hash("/"+b.Path)) })
	Equal(t, "a member of another row", Cmd(t, "har", "cat", archive, last.Path).OK(), string(last.Data))
	Cmd(t, "har", "cat", archive+"/009/0499").Fails(1, "_index line")

	for _, name := range []string{"d09/f82", "d09/f6p"} { // one hash, in two rows
		Equal(t, name, int64(len(Cmd(t, "har", "cat", Testdata("hadoop/buckets.har"), name).OK())), ReadManifest(Testdata("hadoop/buckets.har"))[name].Size)
	}
}

func TestHarCatIntoAClosedPipeIsQuiet(t *testing.T) {
	Equal(t, "output", Sh(t, `set +o pipefail; har cat "$1/f" | head -c1`, Archive(t, File("f", strings.Repeat("x", 4<<20)))).OK(), "x")
	Sh(t, `har cat "$1/f" >/dev/full`, Archive(t, File("f", "x"))).Fails(1, "no space")
}

func TestHarExtractDoesNoHarm(t *testing.T) {
	long := strings.Repeat("n", 300)
	archive := Archive(t, File("good", "new"), File("taken", "new"), File("linked/f", "new"), File("dangling", "new"), File(long, "new"),
		File("kept/f", "new"), Dir("locked").WithMode(0o500), File("locked/f", "new"), File("cut", strings.Repeat("x", 3<<20)))
	Check(t, os.Truncate(archive+"/part-0", 2<<20))
	dir := TempDir(t)
	defer Sh(t, "chmod -R u+w .").In(dir).OK()
	Sh(t, `mkdir -p outside dest/kept; chmod 700 dest/kept; echo old >dest/taken; ln -s ../outside dest/linked; ln -s ../outside/x dest/dangling`).In(dir).OK()
	r := Cmd(t, "har", "extract", archive, "dest").In(dir).Result()
	Equal(t, "exit", r.Code, 1)
	Mentions(t, r.Stderr, "har: taken: ", "har: linked/f: ", "har: dangling: ", long+": cannot write it: file name too long", "har: cut: ")
	Equal(t, "files", Sh(t, `grep -r '' . | sort; stat -c %a dest/kept dest/locked`).In(dir).OK(),
		"./dest/good:new\n./dest/kept/f:new\n./dest/locked/f:new\n./dest/taken:old\n700\n500\n")
}

func TestHarExtractSelections(t *testing.T) {
	archive := Archive(t, File("d/e/f", "x"), File("d/g", "y"), File("h", "z"))
	for args, want := range map[string]string{
		"/d out": "e e/f g", "/d/g out": "g", " out d/e d/e/f": "d d/e d/e/f", "/*/g out": "d d/g", " out/ h .": "d d/e d/e/f d/g h",
	} {
		Equal(t, args, Sh(t, `set -f; har extract $1; find out -mindepth 1 -printf '%P\n' | sort | xargs`, archive+args).In(TempDir(t)).OK(), want+"\n")
	}
}

func TestRootHarExtractOwners(t *testing.T) {
	NeedRoot(t)
	archive, dest := Archive(t, Dir("").OwnedBy("root", "root"), File("f", "x").OwnedBy(Bob.Name, Team)), TempDir(t)
	Equal(t, "owners", Sh(t, `har extract "$1" a; har extract --same-owner "$1" b; stat -c %U:%G a/f b/f`, archive).In(dest).OK(), "root:root\nht-bob:ht-team\n")
	Cmd(t, "har", "extract", "--same-owner", archive, dest).As(Alice).Fails(2, "takes root")
}

func TestHarVerifyNamesEachFault(t *testing.T) {
	const p = " 1+420+u+g \n"
	const root = "%2F dir 1+493+u+g 0 0 "
	for text, want := range map[string]string{
		root + "a \n%2Fa file part-1 0 0" + p:                                "a: ",
		root + "a \n%2Fa file part-0 2 9" + p:                                "a: ",
		root + "a ghost \n%2Fa file part-0 0 1" + p:                          `"ghost"`,
		root + "d \n%2Fd%2Ff file part-0 0 1" + p:                            `the parent directory "/d" has no line`,
		root + "\n%2Fa file part-0 0 1" + p:                                  `"/a" is missing from its directory's line`,
		root + "a b \n%2Fb file part-0 0 1" + p + "%2Fa file part-0 0 1" + p: `_index line 3: "/a" is out of hash order`,
	} {
		Cmd(t, "har", "verify", Raw(t, 3, text, "data")).Fails(1, want)
	}

	archive := Archive(t, File("a", strings.Repeat("a", 512)), File("b", "b"))
	Mentions(t, Cmd(t, "har", "verify", archive).OK(), "content was not checked")
	master := Read(t, archive, "_masterindex")
	Put(t, archive+"/_masterindex", strings.Replace(master, "\n0 ", "\n48 ", 1))
	Cmd(t, "har", "verify", archive).Fails(1, "_masterindex line 2: the row leaves out hash 47")
	Put(t, archive+"/_masterindex", master)
	Check(t, AddChecksums(archive))
	FlipByte(t, archive+"/part-0", 512)
	Cmd(t, "har", "verify", archive).Fails(1, "har: b: ", ".part-0.crc")
}

func TestHarVerifyAgainstOriginals(t *testing.T) {
	for change, want := range map[string]string{
		`printf abXd >d/f`: "d/f: differs from the original at byte 2", `printf e >>d/f`: "d/f: has 4 bytes, but the original has 5",
		`rm d/f`: "d/f: in the archive, but not in", `touch d/.new`: "d/.new: in ", `rmdir empty; touch empty`: "empty: a file on one side",
		`mkfifo pipe`: "pipe: a device",
	} {
		dir := TempDir(t)
		Sh(t, `mkdir d empty; printf abcd >d/f; har create a.har .; har verify a.har --against .; `+change).In(dir).OK()
		Cmd(t, "har", "verify", "a.har", "--against", ".").In(dir).Fails(1, want)
	}
	Cmd(t, "har", "verify", Testdata("hadoop/empty.har"), "--against", "").Fails(1, "--against")
}

func TestHarRoundTrip(t *testing.T) {
	for seed := range uint64(4) {
		members := RandomTree(seed, 800*int(seed))
		for i := range members {
			members[i].Mode |= 0o700
		}
		members = append(members, File("large", string(Pattern(seed, 5<<20+1))))
		dir := TempDir(t)
		Sh(t, `har extract "$1" original; har create --part-size 100kB b.har/ original/; har verify b.har; har verify b.har --against original
			har extract b.har copy`, Archive(t, members...)).In(dir).OK()
		ManifestOf(members).Compare(t, os.DirFS(dir+"/copy"))
	}
}

func TestHarCreateSources(t *testing.T) {
	const setUp = `mkdir -p s/d/e s/x; echo 1 >s/d/f; echo 2 >s/g; echo 3 >'s/x/[1]'; echo 4 >s/x/1; `
	for script, want := range map[string]string{
		`har create a.har s/g`:                                "g",
		`cd s; har create a.har .; mv a.har ..; cd ..`:        "d d/e d/f g x x/1 x/[1]",
		`har create a.har s d/f d/ ./g "$PWD/s/g"`:            "d d/e d/f g",
		`touch s/f s/d/e/f; har create a.har s '**/f' 'x/**'`: "d d/e d/e/f d/f f x x/1 x/[1]",
		`har create a.har s '*/f' 'x/[1]'`:                    "d d/f x x/[1]",
		`ln -s ../g s/d/link; har create -L a.har s d/link`:   "d d/link",
		`har archive -Dhar.partfile.size=2 -archiveName a.har -p "$PWD/s" -r 3 'd*' g new/out; mv new/out/a.har .; test -e a.har/part-1`: "d d/e d/f g",
	} {
		Equal(t, script, Sh(t, setUp+script+`; har ls -R a.har | xargs`).In(TempDir(t)).OK(), want+"\n")
	}
}

func TestHarCreateRefusals(t *testing.T) {
	cases := map[string]string{
		`mkdir a.har; trap 'rmdir a.har' EXIT; har create a.har s`: "never replaced",
		`har create a s`:                                "does not end in .har",
		`har create nowhere/a.har s`:                    "nowhere: no such file",
		`har create a.har nowhere`:                      "nowhere: no such file",
		`har create a.har s f typo`:                     `"typo"`,
		`har create a.har s ../s`:                       "is not inside",
		`touch s/a:b; har create a.har s`:               "s/a:b: Hadoop cannot read",
		`touch s/$'\xe9'; har create a.har s`:           `s/\xe9: Hadoop cannot read`,
		`ln -s f s/link; har create a.har s`:            "s/link: a symbolic link",
		`ln -s gone s/link; har create -L a.har s`:      "s/link: a link that leads nowhere",
		`ln -s . s/loop; har create -L a.har s`:         "s/loop: a link to a directory above it",
		`mkfifo s/pipe; har create a.har s`:             "s/pipe: a device",
		`ulimit -f 1; trap '' XFSZ; har create a.har s`: "file too large",
	}
	if os.Geteuid() != 0 {
		cases[`chmod 0 s/f; har create a.har s`] = "s/f: permission denied"
		cases[`mkdir -m 0 s/d; har create a.har s`] = "s/d: permission denied"
	}
	for script, want := range cases {
		dir := TempDir(t)
		Put(t, dir+"/s/f", Pattern(1, 5000))
		Sh(t, script).In(dir).Fails(1, want)
		Equal(t, script+" leaves", Cmd(t, "ls", "-A", dir).OK(), "s\n")
	}
}

func TestRootHarCreateOnAFullDisk(t *testing.T) {
	NeedRoot(t)
	source, disk := TempDir(t), TempDir(t)
	Put(t, source+"/f", Pattern(1, 1<<20))
	Sh(t, `mount -t tmpfs -o size=256k none "$2"; trap 'ls -A "$2"; umount "$2"' EXIT; har create "$2/a.har" "$1"`, source, disk).Fails(1, "no space left")
}

func TestHarCreateKeepsSecrets(t *testing.T) {
	for script, want := range map[string]string{
		`har create a.har s`: "755 644 644", `umask 027; har create a.har s`: "750 640 640",
		`chmod 640 s/d/f; har create a.har s`: "700 600 600", `chmod 711 s/d; har create a.har s`: "700 600 600",
		`setfacl -m u:daemon:- s/d/f; har create a.har s`: "700 600 600", `chmod 600 s/d/f; har create --mode 640 a.har s`: "750 640 640",
	} {
		Equal(t, script, Sh(t, `mkdir -p s/d; echo x >s/d/f; `+script+`; stat -c %a a.har a.har/{_index,part-0} | xargs`).In(TempDir(t)).OK(), want+"\n")
	}
}

func TestHarCreateStoresNoMoreThanAnACLGrants(t *testing.T) {
	Mentions(t, Sh(t, `mkdir s; touch s/f; chmod 600 s/f; setfacl -m u:daemon:rw s/f; har create a.har s; har ls -l a.har`).In(TempDir(t)).OK(), "-rw------- ")
}

func TestHarWarnsOfAnUnusableSideFile(t *testing.T) {
	archive := Archive(t, File("f", "x"))
	Put(t, archive+"/.part-0.crc", "")
	Mentions(t, Cmd(t, "har", "cat", archive, "f").Result().Stderr, "warning: ", "part-0 is read unchecked")
	Cmd(t, "har", "verify", archive).Fails(1, "not a checksum file")
}

func TestHarCreateInterrupted(t *testing.T) {
	for action, want := range map[string]string{
		`kill -TERM $!`: "interrupted", `echo more >>s/z`: "s/z was replaced or changed", `touch s/d/new`: "s/d was replaced or changed",
		`echo more >>s/d/early`: "s/d/early was replaced or changed",
		`kill -KILL $!`:         "",
	} {
		// The hole is large enough to keep it busy until it is stopped.
		r := Sh(t, fmt.Sprintf(`mkdir -p s/d; truncate -s 300M s/hole; echo x | tee s/z >s/d/early; har create a.har s &
			until compgen -G '.a.har.tmp-*' >/dev/null; do :; done; kill -STOP $!; %s; kill -CONT $! 2>/dev/null || true
			! wait $! 2>/dev/null; ls -A`, action)).In(TempDir(t)).Result()
		Mentions(t, r.Stderr, want)
		if left := strings.TrimSuffix(r.Stdout, "s\n"); left != "" && (want != "" || !strings.HasPrefix(left, ".a.har.tmp-") || strings.Count(left, "\n") > 1) {
			t.Errorf("%s left %q", action, left)
		}
	}
}
