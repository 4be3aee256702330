package main

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/internal/hartest"
)

var standard = shape{
	name: "standard", about: "100,000 files of about 4 KB in 500 directories", files: 100_000,
	path:    func(i int) string { return fmt.Sprintf("day-%03d/readings-%06d.csv", i/200, i) },
	minSize: 2500, maxSize: 6000, shuffledRun: 200, checksums: true,
}

var otherShapes = []shape{{
	name: "flat", about: "100,000 files of 100 bytes to 1 KB in one directory, no .crc files", files: 100_000,
	path:    func(i int) string { return fmt.Sprintf("part-%d", i) },
	minSize: 100, maxSize: 1000,
}, {
	name: "deep", about: "50,000 files of 1 to 8 KB, 10 to a directory, five levels down", files: 50_000,
	path: func(i int) string {
		return fmt.Sprintf("%d/%d/%d/%d/log-%d", i/10000, i/1000%10, i/100%10, i/10%10, i%10)
	},
	minSize: 1000, maxSize: 8000, shuffledRun: 10, checksums: true,
}, {
	name: "mixed", about: "5,000 files of 100 bytes to 1 MiB in random order over four parts", files: 5000,
	path:    func(i int) string { return fmt.Sprintf("set-%d/item-%d.csv", i/1000, i) },
	minSize: 100, maxSize: 1 << 20, shuffledRun: 1, parts: 4, checksums: true,
}, {
	name: "hive", about: "30,000 files of 2 to 64 KB in partitions of 1 to 350, over eight parts", files: 30_000,
	path: func(i int) string {
		partition := int(math.Sqrt(float64(i)))
		return fmt.Sprintf("country=%d/dt=2024-%03d/%06d_0", partition%7, partition, i)
	},
	minSize: 2000, maxSize: 64_000, shuffledRun: 50, parts: 8, checksums: true,
}}

var (
	grepAll = task{name: "first `grep -r`", script: "grep -r " + needle}

	// The first headlineJobs of these run on every shape.
	scanTasks = []task{
		grepAll,
		{name: "`tar c`", script: "tar cf - . | wc -c"},
		{name: "stat of every file", script: `find . -type f -printf '%s %p\n'`},
		{name: "second `grep -r`", script: grepAll.script, warmUp: true},
		{name: "names-only `find`", script: "find ."},
		{name: "random order, after `find`", script: `find . -type f | sort | shuf --random-source=../standard.har/part-0 | xargs cat | cksum`},
		{name: "random order, no listing", script: `xargs cat <../standard.list | cksum`},
		{name: "two readers, half each", script: `grep -r ` + needle + ` day-*[02468] | sort & grep -r ` + needle + ` day-*[13579] >../odd; wait; cat ../odd`},
		{name: "two readers, all each", script: grepAll.script + ` >../other & ` + grepAll.script + `; wait; cat ../other`},
	}
)

const headlineJobs = 3

func shapeSuites() (all []suite) {
	for _, s := range append([]shape{standard}, otherShapes...) {
		tasks := scanTasks
		if s.name != standard.name {
			tasks = tasks[:headlineJobs]
		}
		var jobs []job
		for _, t := range tasks {
			jobs = append(jobs, job{t.name, func() []contender {
				made(s.name+".list", func(path string) {
					sh(`cd "$1"; find . -type f | shuf --random-source="$2/part-0" >"$3"`, s.directory(), s.archive(), path)
				})
				return t.on(localMounters(s.archive(), s.directory())...)
			}})
		}
		all = append(all, suite{s.name, s.about, append(jobs, job{"Go API: walk and read", s.walkContenders})})
	}
	return all
}

func (s shape) walkContenders() []contender {
	archive, zipFile := s.archive(), zipOf(s.directory())
	return []contender{
		function("harfs", ours, func() string {
			a := must(harfs.Open(archive))
			defer a.Close()
			return readAll(a)
		}),
		function("archive/zip", peer, func() string {
			z := must(zip.OpenReader(zipFile))
			defer z.Close()
			return readAll(z)
		}),
	}
}

func readAll(tree fs.FS) string {
	var sum uint32
	check(fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			sum = crc32.Update(sum, crc32.IEEETable, must(fs.ReadFile(tree, path)))
		}
		return err
	}))
	return fmt.Sprint(sum)
}

func largeDirectory() string {
	return made("large", func(path string) {
		check(os.Mkdir(path, 0o755))
		check(os.WriteFile(path+"/member", hartest.Pattern(1, 1<<30), 0o644))
	})
}

func largeArchive(checksums bool) string {
	return made(fmt.Sprintf("large-%t.har", checksums), func(path string) {
		member := hartest.File("member", "")
		member.Data = must(os.ReadFile(largeDirectory() + "/member"))
		check(hartest.Write(path, slices.Values([]hartest.Member{hartest.File("before", "unaligned"), member})))
		if checksums {
			check(hartest.AddChecksums(path))
		}
	})
}

func largeSuite() suite {
	read := task{script: "cksum <member", isLarge: true}
	var jobs []job
	for i, name := range []string{"read, with `.crc`", "read, without"} {
		jobs = append(jobs, job{name, func() []contender {
			mounters := localMounters(largeArchive(i == 0), largeDirectory())
			return read.on(append(mounters, mounters[0].asOrdinaryUser())...)
		}})
	}
	return suite{"large", "one member of 1 GiB at an unaligned offset", jobs}
}

func manyEntries(count int) shape {
	return shape{
		name: fmt.Sprint("entries-", count), files: count, minSize: 8, maxSize: 8, checksums: true,
		path: func(i int) string { return fmt.Sprintf("year-%d/day-%03d/event-%08d.json", i/100_000, i/1000%100, i) },
	}
}

func indexSuite() suite {
	firstStat := task{script: "stat -c %s year-0/day-001/event-00001001.json", withMounting: true}
	million := manyEntries(1_000_000)
	return suite{"index", "mounting, until the first stat answers (peak resident memory)", []job{
		{"1 million entries", func() []contender {
			return firstStat.on(harmount(million.archive()), archivemount(made("million.tar", million.writeTar)))
		}},
		{"10 million entries", func() []contender {
			smaller := harmount(million.archive())
			smaller.name, smaller.role = "1 million", floor
			return firstStat.on(harmount(manyEntries(10_000_000).archive()), smaller)
		}},
	}}
}

func (s shape) writeTar(path string) {
	file := must(os.Create(path))
	buffered := bufio.NewWriter(file)
	w := tar.NewWriter(buffered)
	for m := range s.members() {
		check(w.WriteHeader(&tar.Header{Name: m.Path, Size: int64(len(m.Data)), Mode: 0o644}))
		must(w.Write(m.Data))
	}
	check(w.Close())
	check(buffered.Flush())
	check(file.Close())
}
