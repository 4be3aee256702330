// Package mount serves a view as a read-only FUSE file system on Linux.
//
// A process must not use a mount that it serves itself. The Go runtime can
// deadlock on that, and a thread that waits for its own process can never be killed.
//
// A program that calls RunHelper at the start of main gets much faster scans of
// small files. Everything else works without it.
package mount

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/harfs/mount/internal/readahead"
	"github.com/harmount/harmount/harfs/view"
)

const (
	subtype = "harmount"
	// FSType is what the mount table shows as the type of these mounts.
	FSType = "fuse." + subtype

	maxRequestSize = 1 << 20
	// The kernel stops reading ahead when three quarters of these are under way.
	// Each holds a buffer of up to maxRequestSize here.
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
	// Advise, if not nil, rewrites each of those before it goes to Report and into
	// the Status. A command uses it to add the next step in terms of its own flags.
	Advise func(error) error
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
	root, err := v.Attr(context.Background(), view.Root)
	if err != nil {
		return nil, err
	}
	fd, err := attach(dir, options)
	if err != nil {
		return nil, err
	}
	s, err := serve(v, &root, fd, dir, options)
	if err == nil {
		return s, nil
	}
	err = fmt.Errorf("%s: starting the mount: %w", dir, err)
	// If someone has unmounted it meanwhile, what lies at dir now is not ours to detach.
	if _, absence := Around(dir); absence != nil {
		return nil, err
	}
	return nil, errors.Join(err, detach(dir, unix.MNT_DETACH))
}

// serve starts to answer the requests that come from fd, and takes fd over.
func serve(v view.View, root *view.Attr, fd int, dir string, options Options) (*Server, error) {
	entry, err := Around(dir)
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	c := newConnection(fd)
	s := &Server{files: newFileSystem(v, root, c, options), device: entry.Device, done: make(chan struct{})}
	c.protocol = fuse.NewProtocolServer(s.files, &fuse.MountOptions{
		MaxWrite:      maxRequestSize,
		MaxBackground: maxBackgroundRequests,
		Logger:        log.New(warningWriter(s.Warn), "fuse: ", 0),
	})
	if err := c.handshake(); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	helped := readahead.Mount{View: v, Dir: dir, Device: entry.Device, Warn: s.Warn, ListsInParallel: s.files.kernelSupports(fuse.CAP_PARALLEL_DIROPS)}
	if c.storesSafely() {
		helped.Store = s.files.store
	}
	s.files.readAhead = readahead.New(helped)
	c.isReadAhead = s.files.isReadAhead
	ctx, cancel := context.WithCancel(context.Background())
	var helping sync.WaitGroup
	if hasHelper.Load() {
		helping.Go(func() { s.files.readAhead.Run(ctx) })
	}
	go func() {
		c.serve()
		cancel()
		helping.Wait()
		close(s.done)
	}()
	raiseReadAhead(s.device) // after INIT, which sets it
	return s, nil
}

// raiseReadAhead lifts the kernel's read-ahead from 128 KiB to 4 MiB. Only root may, so a failure is no error.
func raiseReadAhead(device uint64) {
	setting := fmt.Sprintf("/sys/class/bdi/%d:%d/read_ahead_kb", unix.Major(device), unix.Minor(device))
	_ = os.WriteFile(setting, []byte("4096"), 0)
}

// Warn reports a problem that no reader has met, and keeps it for the Status.
func (s *Server) Warn(problem error) { s.files.journal.warn(problem) }

// Done is closed when the mount has ended, by whatever means.
func (s *Server) Done() <-chan struct{} { return s.done }

// Detach takes the mount and its bind mounts out of the directory tree, even if
// they are busy. Files that are open go on working for as long as the process
// lives. It fails with ErrCovered if one lies under another mount, which it leaves alone.
func (s *Server) Detach() error {
	for {
		// The table is read each time, as one detach can take others with it, or uncover them.
		mounts, err := List()
		if err != nil {
			return err
		}
		mounts = slices.DeleteFunc(mounts, func(m Entry) bool { return m.Device != s.device })
		if len(mounts) == 0 {
			return nil
		}
		next := slices.IndexFunc(mounts, func(m Entry) bool { return !m.Covered })
		if next < 0 {
			return fmt.Errorf("%s: %w", mounts[0].Dir, ErrCovered)
		}
		if err := detach(mounts[next].Dir, unix.MNT_DETACH); err != nil {
			return err
		}
	}
}

// A warningWriter turns go-fuse's log lines into warnings.
type warningWriter func(error)

func (warn warningWriter) Write(p []byte) (int, error) {
	message := strings.TrimSpace(string(p))
	if !strings.Contains(message, "Unimplemented opcode") { // which is no fault: Go readers send POLL
		warn(errors.New(message))
	}
	return len(p), nil
}
