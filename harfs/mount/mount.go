// Package mount serves a view as a read-only FUSE file system on Linux.
//
// A process must not use a mount that it serves itself. The Go runtime can
// deadlock on that, and a thread that waits for its own process can never be killed.
//
// The first scan of a mount starts the program a second time, under the name
// fuse-rescuer. This package's init function takes that process over, so main never runs in it.
package mount

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/harfs/view"
)

const (
	subtype = "harmount"
	// FSType is what the mount table shows as the type of these mounts.
	FSType = "fuse." + subtype

	maxRequestSize = 1 << 20
	// The kernel stops reading ahead when three quarters of these are under way,
	// each of which holds a buffer here.
	maxBackgroundRequests = 32
)

// Options configure a mount.
type Options struct {
	// Source is what the mount table shows as mounted.
	Source string
	// AllowOther lets all users in, each as far as the modes allow. By default
	// only the user who mounts gets in, and can read everything.
	AllowOther bool
	// EnforceModes has the kernel check modes even without AllowOther.
	EnforceModes bool
	// NoExec forbids running programs from the mount.
	NoExec bool
	// UID and GID, if not nil, replace every owner and group.
	UID, GID *uint32
	// Umask is taken off every mode.
	Umask fs.FileMode
	// Report, if not nil, receives the cause of every error that a reader is given, and every warning.
	Report func(error)
	// StoreCounts, if not nil, supplies that part of the Status. It must not wait for storage.
	StoreCounts func() StoreCounts
}

// Server is a live mount.
type Server struct {
	files  *fileSystem
	device uint64
	done   chan struct{}
}

// Mount shows v on the directory dir, and returns once the mount answers.
func Mount(v view.View, dir string, options Options) (*Server, error) {
	dir, err := Canonical(dir)
	if err != nil {
		return nil, err
	}
	fd, err := attach(dir, options)
	if err != nil {
		return nil, err
	}
	s := &Server{done: make(chan struct{})}
	if err := s.start(v, fd, dir, options); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: starting the mount: %w", dir, err), detach(dir, unix.MNT_DETACH))
	}
	return s, nil
}

func (s *Server) start(v view.View, fd int, dir string, options Options) error {
	entry, _, err := findCanonical(dir)
	if err != nil {
		return err
	}
	connection, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) // go-fuse closes fd when it likes
	if err != nil {
		return err
	}
	s.device, s.files = entry.device, newFileSystem(v, dir, os.NewFile(uintptr(connection), fuseDevice), options)
	server, err := fuse.NewServer(s.files, fmt.Sprintf("/dev/fd/%d", fd), &fuse.MountOptions{
		Name:          subtype,
		MaxWrite:      maxRequestSize,
		MaxBackground: maxBackgroundRequests,
		// Splicing cuts reads short that do not start on a page boundary.
		DisableSplice: true,
		Logger:        log.New(reporter(s.Warn), "fuse: ", 0),
	})
	if err != nil {
		s.files.pusher.stop()
		return err
	}
	go func() {
		server.Serve()
		s.files.pusher.stop()
		close(s.done)
	}()
	raiseReadAhead(s.device) // after INIT, which sets it
	return nil
}

// raiseReadAhead lifts the kernel's 128 KiB, which only root may do.
func raiseReadAhead(device uint64) {
	setting := fmt.Sprintf("/sys/class/bdi/%d:%d/read_ahead_kb", unix.Major(device), unix.Minor(device))
	_ = os.WriteFile(setting, []byte("4096"), 0)
}

// Warn reports a problem that no reader has met, and keeps it for the Status.
func (s *Server) Warn(problem error) { s.files.journal.warn(problem) }

// Done is closed when the mount has ended, by whatever means.
func (s *Server) Done() <-chan struct{} { return s.done }

// Detach takes the mount out of the directory tree, even if it is busy. Files
// that are open go on working for as long as the process lives.
func (s *Server) Detach() error {
	// The mount may have been moved, or have made way for another.
	mounts, err := List()
	if err != nil {
		return err
	}
	for _, m := range mounts {
		if m.device == s.device {
			err = errors.Join(err, detach(m.Dir, unix.MNT_DETACH))
		}
	}
	return err
}

type reporter func(error)

func (report reporter) Write(p []byte) (int, error) {
	// Neither is a fault: Go readers send POLL, and an unmount drops the requests under way.
	if message := strings.TrimSpace(string(p)); !strings.Contains(message, "Unimplemented opcode") && !strings.Contains(message, unix.ENOENT.Error()) {
		report(errors.New(message))
	}
	return len(p), nil
}
