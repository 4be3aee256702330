package main

import (
	"fmt"
	"os"
	"path/filepath"
)

var logs = shape{
	name: "logs", about: "40,000 files of 0.3 to 9 KB, 40 to a directory, three levels down", files: 40_000,
	path:    func(i int) string { return fmt.Sprintf("%d/%d/%d/app-%d.log", i/4000, i/400%10, i/40%10, i) },
	minSize: 300, maxSize: 9000, shuffledRun: 40, checksums: true,
}

const (
	pythonWalk = `import os, sys
total = 0
for dir, _, names in os.walk("."):
    for name in names:
        with open(os.path.join(dir, name), "rb") as f:
            if len(sys.argv) > 1: f.isatty()
            total += len(f.read())
print(total)`

	goWalk = `package main
import ("io/fs"; "fmt"; "os"; "path/filepath")
func main() {
	total := 0
	filepath.WalkDir(".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() { data, _ := os.ReadFile(path); total += len(data) }
		return nil
	})
	fmt.Println(total)
}`

	javaWalk = `import java.nio.file.*;
class Walk {
	public static void main(String[] args) throws Exception {
		long total = 0;
		for (Path path : (Iterable<Path>) Files.walk(Path.of("."))::iterator) {
			if (Files.isRegularFile(path)) total += Files.readAllBytes(path).length;
		}
		System.out.println(total);
	}
}`
)

// walkers builds the programs that read a tree in the usual way of their language.
func walkers() {
	made("walkers", func(dir string) {
		check(os.Mkdir(dir, 0o755))
		for name, text := range map[string]string{"walk.py": pythonWalk, "walk.go": goWalk, "Walk.java": javaWalk} {
			check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
		sh(`cd "$1"; go build -o walk walk.go; rm walk.go; javac Walk.java; ln -s "$(python3 -c 'import sys; print(sys.executable)')" python`, dir)
	})
}

func readersSuite() suite {
	// A copy goes to memory, so that the disk is not what is timed.
	const copyTo = `to=$(mktemp -d -p /dev/shm); trap 'rm -r "$to"' EXIT; `
	var jobs []job
	for _, t := range []task{
		grepAll,
		{name: "`rg`", script: "rg --no-ignore --no-config " + needle + " </dev/null"},
		{name: "`tar c`", script: "tar cf - . | wc -c"},
		{name: "`du`", script: "du -s --inodes"},
		{name: "`du`, then `grep -r`, whose files can no longer be stored", script: "du -s --inodes; " + grepAll.script},
		{name: "`rsync -a`", script: copyTo + `rsync -a . "$to"; ls "$to"`},
		{name: "`cp -r`", script: copyTo + `cp -r . "$to"; ls "$to"`},
		{name: "`find` and `xargs -P 4 cat`", script: "find . -type f | xargs -P 4 -n 500 cat | wc -c"},
		{name: "`find`, shuffled, and `xargs cat`", script: "find . -type f | shuf --random-source=../logs.har/part-0 | xargs cat | wc -c"},
		{name: "Python's `os.walk`", script: "../walkers/python ../walkers/walk.py"},
		{name: "the same with an ioctl for each file, as older Pythons send", script: "../walkers/python ../walkers/walk.py isatty"},
		{name: "Go's `WalkDir`", script: "../walkers/walk"},
		{name: "Java's `Files.walk`", script: "java -cp ../walkers Walk"},
	} {
		jobs = append(jobs, job{t.name, func() []contender {
			walkers()
			return t.on(harmount(logs.archive()), plain(logs.directory()))
		}})
	}
	return suite{"readers", "a first pass by each kind of program over " + logs.about, jobs}
}
