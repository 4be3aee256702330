package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/harmount/harmount/integration/harness"
)

func smallFiles(count int) shape {
	s := standard
	s.name, s.files = fmt.Sprint("small-", count), count
	return s
}

// writing times a script that reads $1 and makes the directory $2, which it finds empty.
func writing(name string, r role, script, input, check string) contender {
	return contender{name, r, func(limit time.Duration) (sample, error) {
		// Runs are deleted at the end: ext4 is slow to reuse inodes that were just freed.
		out := sh(`mkdir -p "$1"; mktemp -d -p "$1"`, filepath.Join(*work, "out"))
		warm(input)
		sh("sync")
		touchMemory()
		s, err := timeShell(limit, *work, script+" >/dev/null", input, out, harness.Hadoop())
		if err == nil {
			s.output = sh(check, input, out)
		}
		return s, err
	}}
}

const countFiles = `find "$2" -type f -printf '%s\n' | awk '{ bytes += $1 } END { printf "%d %.0f", NR, bytes }'`

func harSuite() suite {
	var jobs []job
	for _, input := range []struct {
		name string
		dir  func() string
	}{{"20,000 files", smallFiles(20_000).directory}, {"200,000 files", smallFiles(200_000).directory}, {"one 1 GiB file", largeDirectory}} {
		const countMembers = `har ls -lR "$2/a.har" | grep -c ^-`
		create := func() contender { return writing("har", ours, `har create "$2/a.har" "$1"`, input.dir(), countMembers) }
		jobs = append(jobs, job{"`create`, " + input.name, func() []contender {
			return []contender{create(), writing("`tar cf` and `sync`", peer, `tar -C "$1" -cf "$2/a.tar" .; sync "$2/a.tar"`, input.dir(), `tar tf "$2/a.tar" | grep -vc /$`)}
		}}, job{"`extract`, " + input.name, func() []contender {
			archive := made(filepath.Base(input.dir())+"-own.har", func(path string) { sh(`har create "$1" "$2"`, path, input.dir()) })
			return []contender{
				writing("har", ours, `har extract "$1" "$2"`, archive, countFiles),
				writing("`tar xf`", peer, `tar -C "$2" --no-same-owner -xf "$1"`, tarOf(input.dir()), countFiles),
			}
		}})
		if input.name != "200,000 files" { // which takes Hadoop ten times as long again
			jobs = append(jobs, job{"`create`, " + input.name + ", beside Hadoop", func() []contender {
				return []contender{create(), writing("`hadoop archive`", peer, `"$3" archive -archiveName a.har -p "file://$1" "file://$2"`, input.dir(), countMembers)}
			}})
		}
	}
	return suite{"har", "the `har` command on the local disk", append(jobs, job{"`cat` of one member among 10 million, 100 times", func() []contender {
		const script = `for i in {1..100}; do har cat "$1/year-0/day-001/event-00001001.json"; done | wc -c`
		return []contender{command("har", ours, script, manyEntries(10_000_000).archive()), command("among 10,000", floor, script, manyEntries(10_000).archive())}
	}}, job{"`ls` of a small archive, 100 times", func() []contender {
		return []contender{command("har", ours, `for i in {1..100}; do har ls "$1"; done | wc -l`, harness.Repository()+"/examples/weather.har")}
	}})}
}
