package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A mounter makes a tree appear: its script mounts $1 on $2.
type mounter struct {
	name   string
	role   role
	script string
	source string
}

func harmount(source string, flags ...string) mounter {
	return mounter{"harmount", ours, "harmount " + strings.Join(flags, " ") + ` "$1" "$2"`, source}
}

// asOrdinaryUser takes away the one thing that only root can tune.
func (m mounter) asOrdinaryUser() mounter {
	m.name, m.script = "with an ordinary user's read-ahead", m.script+`; echo 128 >/sys/class/bdi/$(mountpoint -d "$2")/read_ahead_kb`
	return m
}

func plain(dir string) mounter {
	return mounter{"plain directory", floor, `mount --bind "$1" "$2"`, dir}
}

// localMounters offers the same files to harmount, as they are, and to each peer.
func localMounters(archive, dir string) []mounter {
	mounters := []mounter{harmount(archive), plain(dir)}
	if !*peers {
		return mounters
	}
	stem := filepath.Base(dir)
	squash := made(stem+".sqfs", func(path string) { sh(`mksquashfs "$1" "$2" -noI -noD -noF -noX -no-duplicates -quiet`, dir, path) })
	return append(mounters,
		mounter{"squashfuse_ll", peer, `squashfuse_ll "$1" "$2"`, squash},
		mounter{"fuse-zip", peer, `fuse-zip -r "$1" "$2"`, zipOf(dir)},
		archivemount(tarOf(dir)))
}

func archivemount(tar string) mounter {
	return mounter{"archivemount", peer, `archivemount -o readonly "$1" "$2"`, tar}
}

func tarOf(dir string) string {
	return made(filepath.Base(dir)+".tar", func(path string) { sh(`tar -C "$1" -cf "$2" .`, dir, path) })
}

func zipOf(dir string) string {
	return made(filepath.Base(dir)+".zip", func(path string) { sh(`cd "$1"; zip -0 -qr "$2" .`, dir, path) })
}

// A task is a script that runs in a fresh mount.
type task struct {
	name, script string
	warmUp       bool // run it once before it is timed
	isLarge      bool // see touchMemory
	withMounting bool // time the mounting too, and note the server's peak memory
	// report, if not nil, gives a note from the mount when the script has ended.
	report func(dir string) string
}

func (t task) on(mounters ...mounter) (contenders []contender) {
	for _, m := range mounters {
		contenders = append(contenders, contender{m.name, m.role, func(limit time.Duration) (sample, error) { return t.run(m, limit) }})
	}
	return contenders
}

func (t task) run(m mounter, limit time.Duration) (sample, error) {
	dir := filepath.Join(*work, "mnt")
	check(os.MkdirAll(dir, 0o755))
	warm(m.source)
	mounting := must(timeShell(0, "", m.script, m.source, dir))
	defer unmount(dir)
	if t.warmUp {
		if _, err := shell(2*limit, dir, t.script); err != nil {
			return sample{}, err
		}
	}
	if t.isLarge {
		touchMemory()
	}
	s, err := timeShell(limit, dir, t.script)
	if t.withMounting {
		s.elapsed += mounting.elapsed
		s.note = fmt.Sprintf(" (%d MiB)", memoryOf(serverOf(dir), "VmHWM"))
	}
	if t.report != nil {
		s.note = t.report(dir)
	}
	return s, err
}

// warm lets every contender find its local source in the page cache.
func warm(source string) {
	sh(`[ ! -e "$1" ] || find "$1" -type f -print0 | xargs -0 -P 4 cat >/dev/null`, source)
}

// touchMemory is for a job that fills up to a gigabyte of the page cache. A virtual machine gives
// free pages back to its host, and the first contender would pay for fetching them again.
func touchMemory() { sh(`dd if=/dev/zero of=/dev/null bs=1500M count=1 status=none`) }

// unmount also waits for the server to go, or it would slow the next contender.
func unmount(dir string) {
	server := serverOf(dir)
	sh(`umount -lf "$1"; [ -z "$2" ] || kill -9 "$2" || true`, dir, server)
	for server != "" && serverOf(dir) != "" {
		time.Sleep(10 * time.Millisecond)
	}
}

func serverOf(dir string) (pid string) {
	for _, name := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if line, _ := os.ReadFile(name); strings.HasSuffix(string(line), "\x00"+dir+"\x00") {
			return filepath.Base(filepath.Dir(name))
		}
	}
	return ""
}

func memoryOf(pid, field string) (mebibytes int) {
	return must(strconv.Atoi(sh(`awk -v field="$2:" '$1 == field { print $2 }' /proc/$1/status`, pid, field))) >> 10
}
