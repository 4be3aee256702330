package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

func TestFixturesMatchTheirManifests(t *testing.T) {
	for _, archive := range Fixtures(t, Testdata("")) {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			ReadManifest(archive).Compare(t, os.DirFS(Mount(t, archive)))
			Equal(t, "log", Log(t), "")
		})
	}
}

// Archives that may not be shipped are tested where they lie. With no manifest
// to go by, awk cuts each member from its part.
func TestRootForeignArchives(t *testing.T) {
	archives := []string{Testdata("hadoop/basic.har")}
	if dir := os.Getenv("HARMOUNT_TEST_ARCHIVES"); dir != "" {
		archives = Must(filepath.Glob(filepath.Join(dir, "*.har")))
	}
	for _, archive := range archives {
		compared := Sh(t, `awk '$2 == "file" { gsub(/%2F/, "/", $1); print $1, $3, $4, $5 }' "$1/_index" |
			while read -r path part offset size; do
				cmp "$2$path" <(dd if="$1/$part" bs=1M iflag=skip_bytes,count_bytes skip=$offset count=$size status=none)
				echo "$path"
			done | sort | diff - <(cd "$2" && find . -type f | cut -c2- | sort)
			find "$2" -type f | wc -l`, archive, Mount(t, archive)).OK()
		if compared == "0\n" {
			t.Error(archive, "shows no file")
		}
	}
}

func TestRandomTreesThroughTheMount(t *testing.T) {
	for seed := range uint64(5) {
		members := RandomTree(seed, 500)
		ManifestOf(members).Compare(t, os.DirFS(Mount(t, Archive(t, members...))))
	}
}

func TestSpellingsOfTheSource(t *testing.T) {
	archive := Archive(t, File("d/f", "x"), File("g", "y"))
	dir := filepath.Dir(archive)
	Check(t, os.CopyFS(filepath.Join(dir, "backup"), os.DirFS(archive)))
	for source, want := range map[string]string{
		"a.har": "d\ng\n", "a.har/": "d\ng\n", "./a.har": "d\ng\n", "backup": "d\ng\n", "har://file-localhost" + archive: "d\ng\n",
		"a.har/d": "f\n", "a.har/g": "g\n",
	} {
		Equal(t, source, Sh(t, `harmount "$1" "$2/" && ls "$2"`, source, MountPoint(t)).In(dir).OK(), want)
	}
}

func TestEscapedNames(t *testing.T) {
	const lines = "/a+b file part-0 0 1 \n/a%2Bb file part-0 1 1 \n/a%3Ab file part-0 2 1 \n/a%2541 file part-0 3 1 \n/caf%E9 file part-0 4 1 \n"
	decoded := []string{"a b", "a+b", "a:b", "a%41", "caf\xe9"}
	for archive, names := range map[string][]string{
		Raw(t, 1, lines, "01234"): {"a+b", "a%2Bb", "a%3Ab", "a%2541", "caf%E9"},
		Raw(t, 2, lines, "01234"): decoded,
		Raw(t, 3, strings.ReplaceAll(lines, " \n", " 1+420+u+g \n"), "01234"): decoded,
	} {
		mnt := Mount(t, archive)
		listing := Cmd(t, "ls", mnt).OK()
		for i, name := range names {
			Mentions(t, listing, name+"\n")
			Equal(t, name, Read(t, mnt, name), fmt.Sprint(i))
		}
	}
}

func TestAwkwardMembers(t *testing.T) {
	members := []Member{Dir("empty"), File("empty file", "")}
	for _, name := range []string{"k=v", "ü", "-rf", "new\nline", "trailing ", "_SUCCESS", "_index", strings.Repeat("n", 300), strings.Repeat("n", 1024)} {
		members = append(members, File(name, "in "+name))
	}
	archive := Archive(t, members...)
	Check(t, AddChecksums(archive))
	Put(t, filepath.Join(archive, "_logs", "history"), "not a member")
	ManifestOf(members).Compare(t, os.DirFS(Mount(t, archive)))
}

func TestMissingParentLine(t *testing.T) {
	mnt := Mount(t, Raw(t, 1, "/ dir none 0 0 d \n/d dir none 0 0 e \n/d/e/f file part-0 0 2 \n", "ok"))
	Equal(t, "f", Sh(t, `cat "$1"/*/*/*`, mnt).OK(), "ok")
}

func TestCopyingTools(t *testing.T) {
	archive := Testdata("hadoop/basic.har")
	work := TempDir(t)
	Sh(t, `mkdir tar; tar --sparse --format=posix -C "$1" -cf - . | tar -C tar -xpf -; cp -a "$1" cp; rsync -aX "$1/" rsync`, Mount(t, archive)).In(work).OK()
	for _, tool := range []string{"tar", "cp", "rsync"} {
		ReadManifest(archive).Compare(t, os.DirFS(filepath.Join(work, tool)))
	}
	Equal(t, "a second rsync", Cmd(t, "rsync", "-ai", Mount(t, archive)+"/", work+"/rsync").OK(), "")
}
