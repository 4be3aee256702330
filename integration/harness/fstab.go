package harness

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/internal/hartest"
)

// installHelpers lays the package's links over /sbin, in the sandbox alone.
var installHelpers = sync.OnceValue(func() error {
	layer, program := filepath.Join(Work, "overlay", "sbin"), filepath.Join(Work, "bin", "harmount")
	sbin, err := filepath.EvalSymlinks("/sbin")
	return errors.Join(err, os.Mkdir(layer, 0o755),
		os.Symlink(program, layer+"/mount.harmount"), os.Symlink(program, layer+"/mount.fuse.harmount"),
		unix.Mount("overlay", sbin, "overlay", unix.MS_RDONLY, "lowerdir="+layer+":"+sbin))
})

// Fstab writes a table of one line, and returns its mount point and a function
// that runs mount(8) on it, with as bare an environment as at boot.
func Fstab(t testing.TB, source, fsType, options string) (mnt string, mount func(args ...string) Command) {
	t.Helper()
	NeedRoot(t)
	hartest.Check(t, installHelpers())
	mnt = MountPoint(t)
	table := filepath.Join(filepath.Dir(mnt), "fstab")
	hartest.Put(t, table, strings.Join([]string{strings.ReplaceAll(source, " ", `\040`), mnt, fsType, options, "0 0\n"}, "\t"))
	return mnt, func(args ...string) Command {
		cmd := Cmd(t, "mount", append([]string{"--fstab", table}, args...)...)
		cmd.Env = []string{"XDG_STATE_HOME=" + stateDir(t)}
		return cmd
	}
}
