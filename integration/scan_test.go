package integration

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/harfs/mount"
	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

var tries = flag.Int("tries", 15, "how often to kill or unmount during a scan")

func manyFiles(dirs, filesEach int) (members []Member) {
	for i := range dirs * filesEach {
		members = append(members, File(fmt.Sprintf("%03d/%04d", i/filesEach, i%filesEach), string(Pattern(uint64(i), 512))))
	}
	return members
}

// cachedFiles counts the files that are in the page cache, without reading any.
func cachedFiles(t *testing.T, dir string) (count int) {
	for _, entry := range Must(os.ReadDir(dir)) {
		f := Must(os.Open(filepath.Join(dir, entry.Name())))
		page := Must(unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ, unix.MAP_SHARED))
		var resident byte
		_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&page[0])), 1, uintptr(unsafe.Pointer(&resident)))
		Equal(t, "mincore", errno, 0)
		count += int(resident & 1)
		Check(t, unix.Munmap(page))
		Check(t, f.Close())
	}
	return count
}

func TestReadAheadFollowsOnlyScans(t *testing.T) {
	archive := Archive(t, manyFiles(2, 2000)...)
	for script, want := range map[string][2]int{
		`ls; cat 0500`:                       {1, 1},
		`ls; cat 0500 0501`:                  {2, 2},
		`ls; cat 1900 0100 0900`:             {3, 3},
		`ls; cat 000[0-2]`:                   {4, 20},
		`ls; cat 0[0-3]*`:                    {450, 1000},
		`ls -l; cat 0[0-3]*`:                 {450, 1000},
		`ls -l; du`:                          {0, 0},
		`cat $(seq -f %04g 0 199)`:           {210, 800},
		`ls; cat $(seq -f %04g 1999 -100 0)`: {20, 100},
	} {
		mnt := Mount(t, archive)
		Sh(t, script).In(mnt + "/000").OK()
		if want[0] > 3 {
			waitForReadAhead(t, mnt, (want[0]-1)*512)
		}
		if got := cachedFiles(t, mnt+"/000"); got < want[0] || got > want[1] {
			t.Errorf("%s: %d files are cached, want %d to %d", script, got, want[0], want[1])
		}
		Equal(t, "cached elsewhere", cachedFiles(t, mnt+"/001"), 0)
	}
}

// With "." and "..", 126 short names fill one page of the kernel's cached listing exactly.
func TestReadAheadGetsPastAnyCachedListing(t *testing.T) {
	for _, files := range []int{126, 127, 3000} {
		mnt := Mount(t, Archive(t, manyFiles(1, files)...))
		Sh(t, "ls; cat 00[0-3]*").In(mnt + "/000").OK()
		waitForReadAhead(t, mnt, 44*512)
		Equal(t, "entries", len(Must(os.ReadDir(mnt+"/000"))), files)
	}
}

func TestAPageThatWasLoadedAheadEndsInZeros(t *testing.T) {
	members := manyFiles(1, 500)
	mnt := Mount(t, Archive(t, members...))
	for _, m := range members {
		f := Must(os.Open(filepath.Join(mnt, m.Path)))
		page := Must(unix.Mmap(int(f.Fd()), 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED))
		Equal(t, m.Path, string(page), string(m.Data)+strings.Repeat("\x00", len(page)-len(m.Data)))
		Check(t, unix.Munmap(page))
		Check(t, f.Close())
	}
}

func TestReadAheadSkipsDamagedMembers(t *testing.T) {
	members := manyFiles(1, 500)
	archive := Archive(t, members...)
	Check(t, AddChecksums(archive))
	FlipByte(t, archive+"/part-0", 300*512+7)
	mnt := Mount(t, archive)
	Must(os.ReadDir(mnt + "/000"))
	for i, m := range members {
		if i == 300 {
			Equal(t, "log before the damaged member is read", Log(t), "")
			wantEIO(t, mnt, m.Path)
		} else {
			Equal(t, m.Path, Read(t, mnt, m.Path), string(m.Data))
		}
	}
}

var scanners = []string{
	`grep -rc x .`,
	`grep -rc x . & grep -rc x .`,
	`tar cf - . | wc -c & find . -type f | xargs -P 3 -n 50 cat`,
	`for d in *; do ls "$PWD/$d"/* | shuf; done | xargs -P 2 -n 200 cat`,
	`du -s 00[0-4] & ls -l 00[5-9] & grep -rc x .`,
	`printf '%s\n' 00{0..9}/0{000..199} | xargs cat`,
}

func TestConcurrentScansGetTheRightBytes(t *testing.T) {
	members := manyFiles(20, 300)
	mnt := Mount(t, Archive(t, members...))
	others := Sh(t, "{ "+strings.Join(scanners, " & ")+"; wait; } >/dev/null").In(mnt)
	Check(t, others.Start())
	ManifestOf(append(members, func() (dirs []Member) {
		for i := range 20 {
			dirs = append(dirs, Dir(fmt.Sprintf("%03d", i)))
		}
		return dirs
	}()...)).Compare(t, os.DirFS(mnt))
	Check(t, others.Wait())
}

// startScan returns once the scan is at a random point, and the function that waits for its end.
func startScan(t *testing.T, try int, mnt string) (scan Command, ended func()) {
	scan = Sh(t, "{ "+scanners[try%len(scanners)]+"; } >/dev/null 2>&1 || true; wait").In(mnt)
	scan.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Check(t, scan.Start())
	entry, files := Must(mount.Around(mnt)), 1+rand.New(rand.NewPCG(uint64(try), 0)).Int64N(1000)
	Eventually(t, "the scan is under way", func() bool { return Must(entry.Status()).BytesRead >= files*512 })
	return scan, func() {
		go func() { _ = scan.Wait() }()
		Eventually(t, fmt.Sprint("the readers end, in try ", try), func() bool { return !groupIsAlive(scan.Process.Pid) })
	}
}

func groupIsAlive(group int) bool {
	for _, name := range Must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, _ := os.ReadFile(name)
		if f := strings.Fields(string(stat)); len(f) > 4 && f[4] == fmt.Sprint(group) && f[2] != "Z" {
			return true
		}
	}
	return false
}

func TestKillDuringAScanLeavesNothingStuck(t *testing.T) {
	archive := Archive(t, manyFiles(40, 200)...)
	for try := range *tries {
		cmd, mnt := startForeground(t, archive)
		_, ended := startScan(t, try, mnt)
		if try%2 == 0 { // as a service manager does
			for _, helper := range children(cmd.Process.Pid) {
				_ = syscall.Kill(Must(strconv.Atoi(helper)), syscall.SIGKILL) // it may have ended
			}
		}
		Check(t, cmd.Process.Kill())
		ended()
		_ = cmd.Wait()
		Cmd(t, "fusermount3", "-u", mnt).OK()
	}
}

func TestUnmountStraightAfterAScan(t *testing.T) {
	archive := Archive(t, manyFiles(10, 200)...)
	for try := range *tries {
		mnt := Mount(t, archive)
		scan, ended := startScan(t, try, mnt)
		if try/len(scanners)%2 == 0 {
			_ = syscall.Kill(-scan.Process.Pid, syscall.SIGKILL)
		}
		ended()
		Cmd(t, "fusermount3", "-u", mnt).OK()

		// With no pause at all, and read-ahead still under way.
		Sh(t, `harmount "$1" "$2"; cat "$2"/000/00* >/dev/null; fusermount3 -u "$2"`, archive, mnt).OK()
	}
}
