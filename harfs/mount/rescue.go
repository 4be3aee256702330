package mount

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// Without our own name in it, so that pkill -9 harmount spares this process.
	rescuerName = "fuse-rescuer"
	rescuerFD   = 3

	// The kernel counts requests in steps of two (fs/fuse/dev.c, fuse_get_unique).
	requestStep = 2
	// How far the rescuer's idea of that count may lag, and how far from it it searches.
	maxRequestLag      = 1 << 14
	maxRequestDistance = 1 << 26
)

// A rescuer is a second process that lets this one die.
//
// A store into the page cache waits, beyond the reach of any signal, for a page
// that a READ has locked (fs/fuse/dev.c, fuse_notify_store). If we are killed
// then, that thread keeps the connection open, nobody answers the READ, and
// neither we nor the reader ever end. The rescuer answers it. Aborting the
// connection would do too, but ordinary users cannot always do that.
type rescuer struct {
	connection *os.File
	report     func(error)

	running  atomic.Bool
	news     *os.File // a pipe to the process, which ends when that is closed
	nextNews uint64
	stopped  bool
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == rescuerName {
		rescue()
	}
}

// covers reports whether the process is running, and knows of a request near this one.
func (r *rescuer) covers(request uint64) bool {
	if !r.stopped && !r.running.Load() {
		if err := r.start(); err != nil {
			r.stop()
			r.report(fmt.Errorf("scans will be slower, as the %s process did not start: %w", rescuerName, err))
		}
	}
	if !r.stopped && request >= r.nextNews {
		r.nextNews = request + maxRequestLag
		return binary.Write(r.news, binary.NativeEndian, request) == nil
	}
	return !r.stopped
}

func (r *rescuer) start() error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	r.news.Close()
	r.news, r.nextNews = ours, 0
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{rescuerName}, Dir: "/", Env: []string{"GOMAXPROCS=2"},
		Stdin: theirs, ExtraFiles: []*os.File{r.connection},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGUSR1},
	}
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	started := make(chan error)
	go func() {
		// The signal comes when the thread that started the process ends. This one never stores, so it can.
		runtime.LockOSThread()
		err := cmd.Start()
		if err == nil {
			_, err = ready.Read(make([]byte, 1))
		}
		r.running.Store(true)
		started <- err
		_ = cmd.Wait()
		r.running.Store(false)
	}()
	return <-started
}

func (r *rescuer) stop() {
	r.stopped = true
	r.news.Close()
	r.connection.Close()
}

// rescue is the process. It ends once the last of the daemon's threads has, which closes the pipe.
func rescue() {
	killed := make(chan os.Signal, 1)
	signal.Notify(killed, syscall.SIGUSR1)
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP) // a service manager signals all at once
	_ = os.WriteFile("/proc/self/comm", []byte(rescuerName), 0)
	fmt.Println("ready")

	var latest atomic.Uint64
	go func() {
		<-killed
		go refuseNewRequests()
		// Those that the daemon had taken can only be found by their numbers.
		for distance := uint64(requestStep); distance < maxRequestDistance; distance += requestStep {
			refuse(latest.Load() + distance)
			refuse(latest.Load() + requestStep - distance)
		}
	}()
	for number := make([]byte, 8); ; latest.Store(binary.NativeEndian.Uint64(number)) {
		if _, err := io.ReadFull(os.Stdin, number); err != nil {
			os.Exit(0)
		}
	}
}

func refuseNewRequests() {
	request := make([]byte, 2*maxRequestSize)
	for {
		switch _, err := unix.Read(rescuerFD, request); err {
		case nil:
			refuse(binary.NativeEndian.Uint64(request[8:]))
		case unix.EINTR:
		default:
			return
		}
	}
}

// refuse gives the answer of a dead mount. The kernel ignores one to a request that is not waiting.
func refuse(request uint64) {
	var answer [16]byte
	status := -int32(unix.ENOTCONN)
	binary.NativeEndian.PutUint32(answer[0:], uint32(len(answer)))
	binary.NativeEndian.PutUint32(answer[4:], uint32(status))
	binary.NativeEndian.PutUint64(answer[8:], request)
	_, _ = unix.Write(rescuerFD, answer[:])
}
