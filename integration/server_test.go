package integration

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/mount"
	"github.com/harmount/harmount/harfs/view"
	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

// The test program doubles as one that mounts through the library, with a view that stalls.
const (
	serveStalling   = "serve-stalling" // its first argument
	withoutHelper   = "HARMOUNT_TEST_NO_HELPER"
	withHangingDisk = "HARMOUNT_TEST_HANGING_DISK"

	stalledMember = "000/0010" // a Read of this waits
	stalledName   = "slow"     // so does a Lookup of this, in any directory
)

func serveIfAsked() {
	if os.Getenv(withoutHelper) == "" {
		mount.RunHelper()
	}
	if len(os.Args) != 4 || os.Args[1] != serveStalling {
		return
	}
	archive, mnt := os.Args[2], os.Args[3]
	v := stallingView{Must(harfs.Open(archive)).View, make(chan struct{})}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(v.released)
	}()
	server := Must(mount.Mount(v, mnt, mount.Options{Source: archive}))
	fmt.Println("mounted")
	<-server.Done()
	os.Exit(0)
}

// A stallingView waits until it is released or the call is cancelled, and tells of each wait on stdout.
type stallingView struct {
	view.View
	released chan struct{}
}

func (v stallingView) stall(ctx context.Context) error {
	fmt.Println("stalled")
	select {
	case <-v.released:
		return nil
	case <-ctx.Done():
		fmt.Println("cancelled")
		return ctx.Err()
	}
}

func (v stallingView) Read(ctx context.Context, file view.Node, p []byte, off int64) (int, error) {
	if v.Path(file) == stalledMember {
		if err := v.stall(ctx); err != nil {
			return 0, err
		}
	}
	return v.View.Read(ctx, file, p, off)
}

// Peek misses the member, as on remote storage, or else waits for it, as on a local disk that hangs.
func (v stallingView) Peek(file view.Node, p []byte) bool {
	if v.Path(file) == stalledMember && (os.Getenv(withHangingDisk) == "" || v.stall(context.Background()) != nil) {
		return false
	}
	return v.View.Peek(file, p)
}

func (v stallingView) Lookup(ctx context.Context, dir view.Node, name string) (view.Attr, bool, error) {
	if name == stalledName {
		if err := v.stall(ctx); err != nil {
			return view.Attr{}, false, err
		}
	}
	return v.View.Lookup(ctx, dir, name)
}

// A stallingServer is the process that serves a stallingView.
type stallingServer struct {
	Command
	t       *testing.T
	mnt     string
	lines   chan string
	release func() error
}

func startStallingServer(t *testing.T, environment ...string) *stallingServer {
	s := &stallingServer{t: t, mnt: MountPoint(t), lines: make(chan string, 100)}
	archive := Archive(t, append(manyFiles(1, 100), File(stalledName, "x"), File("d/"+stalledName, "x"))...)
	s.Command = Cmd(t, "tests", serveStalling, archive, s.mnt).With(environment...)
	output := bufio.NewScanner(Must(s.StdoutPipe()))
	s.release = Must(s.StdinPipe()).Close
	Check(t, s.Start())
	t.Cleanup(func() {
		_ = s.release()
		Cmd(t, "harmount", "-u", s.mnt).Result() // which frees what a failure has left stuck
	})
	go func() {
		for output.Scan() {
			s.lines <- output.Text()
		}
	}()
	s.expect("mounted")
	return s
}

// expect ends the test unless the server prints this line next.
func (s *stallingServer) expect(want string) {
	s.t.Helper()
	select {
	case got := <-s.lines:
		if got != want {
			s.t.Fatalf("the server said %q, want %q", got, want)
		}
	case <-time.After(30 * time.Second):
		s.t.Fatalf("the server has not said %q", want)
	}
}

// stall starts a script in the mount, and returns once it waits for the view.
func (s *stallingServer) stall(script string) Command {
	s.t.Helper()
	cmd := Sh(s.t, script).In(s.mnt)
	Check(s.t, cmd.Start())
	s.expect("stalled")
	return cmd
}
