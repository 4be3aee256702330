package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

func children(pid int) (pids []string) {
	for _, list := range Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		text, _ := os.ReadFile(list)
		pids = append(pids, strings.Fields(string(text))...)
	}
	return pids
}

// waitForReadAhead returns when a helper has loaded something, and has ended.
func waitForReadAhead(t *testing.T, mnt string, bytesRead int) {
	Eventually(t, "read-ahead has ended", func() bool { return StatusOf(t, mnt).BytesRead > bytesRead && len(children(Daemon(mnt))) == 0 })
}

func TestTheHelperComesAndGoesWithAScan(t *testing.T) {
	mnt := Mount(t, Archive(t, manyFiles(2, 100)...))
	Read(t, mnt, "000/0050")
	Sh(t, "cat 000/000*").In(mnt).OK()
	waitForReadAhead(t, mnt, 11*512)

	// An idle mount is never woken, so the kernel's count of its turns on a core stands still.
	switches := func() string { return Sh(t, `cat /proc/$1/task/*/status | grep ctxt`, fmt.Sprint(Daemon(mnt))).OK() }
	Eventually(t, "the daemon is at rest", func() bool {
		before := switches()
		time.Sleep(100 * time.Millisecond) // a hundred of the watchdog's intervals
		return switches() == before
	})
}

func TestAStalledMemberHoldsUpNoOtherReader(t *testing.T) {
	for _, hangs := range []string{"", "1"} {
		server := startStallingServer(t, withHangingDisk+"="+hangs)
		Sh(t, "cat 000/000*").In(server.mnt).OK()
		server.expect("stalled") // read-ahead has come to it
		Equal(t, "bytes", Sh(t, "cat 000/001[1-9] 000/00[2-9]* | wc -c").In(server.mnt).OK(), fmt.Sprintln(89*512))
		Equal(t, "errors", len(StatusOf(t, server.mnt).LastErrors), 0)
	}
}

func TestALibraryMountNeedsNoHelper(t *testing.T) {
	server := startStallingServer(t, withoutHelper+"=1")
	Equal(t, "bytes", Sh(t, "cat 000/00[2-5]* | wc -c").In(server.mnt).OK(), fmt.Sprintln(40*512))
	Equal(t, "processes", len(children(server.Process.Pid)), 0)
	Equal(t, "files in the page cache", cachedFiles(t, server.mnt+"/000"), 40)
	Equal(t, "warnings", len(StatusOf(t, server.mnt).LastErrors), 0)
}
