package readahead

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A process is a running helper.
type process struct {
	cmd     *exec.Cmd
	socket  *os.File
	threads []uint32
}

// startHelper gives the helper a mount namespace of its own if the host allows
// that. Its open files are then on a copy of the mount, and never make an unmount fail.
func startHelper() (*process, error) {
	apart := &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		apart.Cloneflags = syscall.CLONE_NEWUSER
		apart.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		apart.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	p, err := start(apart)
	if err != nil {
		return start(nil)
	}
	return p, nil
}

func start(attributes *syscall.SysProcAttr) (*process, error) {
	sockets, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = syscall.SetNonblock(sockets[0], true) // which deadlines need, and which cannot fail on a new socket
	ours, theirs := os.NewFile(uintptr(sockets[0]), helperName), os.NewFile(uintptr(sockets[1]), helperName)
	p := &process{socket: ours, threads: make([]uint32, helperThreads()), cmd: &exec.Cmd{
		// With no processor to spare, Go's scheduler would poll through every system call.
		Path: "/proc/self/exe", Args: []string{helperName}, Dir: "/", Env: []string{fmt.Sprint("GOMAXPROCS=", helperThreads()+1)},
		Stdin: theirs, Stdout: theirs, SysProcAttr: attributes,
	}}
	err = p.cmd.Start()
	theirs.Close()
	if err != nil {
		ours.Close()
		return nil, err
	}
	if err = p.setDeadline(); err == nil {
		err = binary.Read(ours, binary.NativeEndian, p.threads)
	}
	if err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

// setDeadline keeps us from waiting for a helper that has been stopped, or is far behind.
func (p *process) setDeadline() error { return p.socket.SetDeadline(time.Now().Add(2 * MaxWait)) }

func (p *process) send(o order, path string) error {
	message, err := binary.Append(nil, binary.NativeEndian, o)
	if err == nil {
		err = p.setDeadline()
	}
	if err == nil {
		_, err = p.socket.Write(append(message, path...))
	}
	return err
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
	p.socket.Close()
}
