package mount

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/internal/parallel"
)

// A live mount answers what we ask of it from memory, so this is generous.
const answerTimeout = 5 * time.Second

// ErrDead is the cause of a failed Entry.Status when the process that served the mount is gone or stuck.
var ErrDead = errors.New("its process is gone or does not answer")

// Dead reports whether the process that served the mount is gone or stuck.
func (e Entry) Dead() bool {
	_, err := ask(func() (int, error) { return 0, unix.Statfs(e.Dir, new(unix.Statfs_t)) })
	return errors.Is(err, ErrDead)
}

// ask makes a system call on a mount that may be dead.
func ask(call func() (int, error)) (int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	n, err := parallel.Await(ctx, call)
	if errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED) || errors.Is(err, context.DeadlineExceeded) {
		err = ErrDead
	}
	return n, err
}

// Unmount removes the mount. A live one must not be in use; a dead one always goes.
func (e Entry) Unmount() error {
	if uid := os.Geteuid(); uid != 0 && !e.wasMountedBy(uid) {
		return fmt.Errorf("%s was mounted by another user; ask them or root to unmount it", e.Dir)
	}
	if e.Dead() {
		// Aborting frees whatever still waits on the connection. Root has
		// MNT_FORCE for that, and other users this file if fusectl is mounted.
		abort := fmt.Sprintf("/sys/fs/fuse/connections/%d/abort", unix.Minor(e.device))
		_ = os.WriteFile(abort, []byte("1"), 0)
		return detach(e.Dir, unix.MNT_DETACH|unix.MNT_FORCE)
	}
	err := detach(e.Dir, 0)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), unix.EBUSY.Error()) {
		return fmt.Errorf("%s is busy; close its files and leave its directories first (fuser -vm lists them)", e.Dir)
	}
	return err
}

func detach(dir string, flags int) error {
	if os.Geteuid() == 0 {
		if err := unix.Unmount(dir, flags|unix.UMOUNT_NOFOLLOW); err != nil {
			return fmt.Errorf("unmounting %s: %w", dir, err)
		}
		return nil
	}
	if flags&unix.MNT_DETACH != 0 {
		return fusermount(nil, "-u", "-z", "--", dir)
	}
	return fusermount(nil, "-u", "--", dir)
}
