package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/mount"
	"github.com/harmount/harmount/harfs/view"
	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

const serveStalled, stalledMember = "serve-stalled", "000/0010"

type stalling struct{ view.View }

func (s stalling) Read(file view.Node, p []byte, off int64) (int, error) {
	if s.Path(file) == stalledMember {
		fmt.Println("stalled")
		select {}
	}
	return s.View.Read(file, p, off)
}

func serveWithAStalledMember(archive, mnt string) {
	<-Must(mount.Mount(stalling{Must(harfs.Open(archive)).View}, mnt, mount.Options{Source: archive})).Done()
	os.Exit(0)
}

// waitsForAPage reports whether a thread is inside a write to FUSE, and deaf to signals.
func waitsForAPage(pid int) bool {
	for _, thread := range Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))) {
		stat, _ := os.ReadFile(thread + "/stat")
		call, _ := os.ReadFile(thread + "/syscall")
		if strings.Contains(string(stat), ") D ") && strings.HasPrefix(string(call), fmt.Sprint(syscall.SYS_WRITEV, " ")) {
			return true
		}
	}
	return false
}

func children(pid int) (pids []string) {
	for _, list := range Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		text, _ := os.ReadFile(list)
		pids = append(pids, strings.Fields(string(text))...)
	}
	return pids
}

func TestKillWhileAPushWaitsForAPage(t *testing.T) {
	for _, requestsBetween := range []int{0, 20_000} {
		mnt := MountPoint(t)
		t.Cleanup(func() { Cmd(t, "harmount", "-u", mnt).Result() }) // which frees what a failure has left stuck
		daemon := Cmd(t, "tests", serveStalled, Archive(t, manyFiles(1, 100)...), mnt)
		said := Must(daemon.StdoutPipe())
		Check(t, daemon.Start())
		Eventually(t, "it is mounted", func() bool { return IsMounted(mnt) })
		Must(os.ReadDir(mnt + "/000"))

		first, scan := Cmd(t, "cat", stalledMember).In(mnt), Sh(t, "cat 000/00*").In(mnt)
		Check(t, first.Start())
		Must(said.Read(make([]byte, 1)))
		for range requestsBetween {
			Check(t, syscall.Statfs(mnt, new(syscall.Statfs_t)))
		}
		Check(t, scan.Start())
		Eventually(t, "a push waits", func() bool { return waitsForAPage(daemon.Process.Pid) })

		Check(t, daemon.Process.Kill())
		Eventually(t, "the daemon ends", func() bool { return !waitsForAPage(daemon.Process.Pid) })
		_, _, _ = daemon.Wait(), first.Wait(), scan.Wait()
		Cmd(t, "fusermount3", "-u", mnt).OK()
	}
}

func TestTheRescuerComesWithAScanAndGoesWithTheMount(t *testing.T) {
	daemon, mnt := startForeground(t, Archive(t, manyFiles(2, 100)...))
	Read(t, mnt, "000/0050")
	Equal(t, "processes after one read", len(children(daemon.Process.Pid)), 0)

	Sh(t, "cat 000/*").In(mnt).OK()
	first := children(daemon.Process.Pid)[0]
	Equal(t, "name", Read(t, "/proc", first, "comm"), "fuse-rescuer\n")
	Cmd(t, "bash", "-c", "kill -9 "+first).OK()
	Eventually(t, "it is gone", func() bool { return len(children(daemon.Process.Pid)) == 0 })

	Sh(t, "cat 001/*").In(mnt).OK()
	second := children(daemon.Process.Pid)[0]
	Cmd(t, "harmount", "-u", mnt).OK()
	Check(t, daemon.Wait())
	Eventually(t, "its successor ends", func() bool {
		stat, err := os.ReadFile("/proc/" + second + "/stat")
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}
