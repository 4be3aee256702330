package mount

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// A connection takes a mount's requests from /dev/fuse, has go-fuse decode them
// and call the file system, and writes the replies.
//
// Most requests take a few microseconds, which is less than waking a second
// thread does. So one goroutine, the leader, reads them and answers each itself.
// When a request turns out to take longer, a new leader is started, and the old
// one ends with that request.
type connection struct {
	receiver
	protocol    *fuse.ProtocolServer
	kernel      fuse.InitIn
	isReadAhead func(*fuse.InHeader) bool

	current  atomic.Uint64 // the request that the leader is working on, with the busy bit, or 0
	requests atomic.Uint64 // counts them
	resting  atomic.Bool   // the watchdog waits for wake
	wake     chan struct{}
	ended    chan struct{} // closed when the mount is gone
	workers  sync.WaitGroup
}

const (
	// From the kernel's fuse.h: the requests that say how large their reply may be.
	opRead, opReadDir, opReadDirPlus = 15, 28, 44
	headerSize                       = int(unsafe.Sizeof(fuse.OutHeader{}))
	pageSize                         = 4096
	// Any other reply fits in this, an extended attribute being the largest.
	maxOtherReply = 64<<10 + 4096

	// A READ of this size is worth a goroutine of its own.
	largeRead = 64 << 10
	// A leader that has spent this long on one request is replaced.
	watchdogInterval = time.Millisecond
	// The watchdog rests after this many intervals with no request, so an idle mount uses no CPU.
	quietIntervals = 20

	busy = 1 << 63
)

// A workspace holds one request and its reply.
type workspace struct{ request, reply []byte }

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// replyBuffer returns room for a reply in which the bytes after the header start
// a page. The kernel then pins one page for each that it fills, and not two. Also,
// AMD's processors copy several times slower to a place just past the source's in its page.
func (w *workspace) replyBuffer(size int) []byte {
	w.reply = slices.Grow(w.reply[:0], pageSize+size)[:pageSize+size]
	start := -(uintptr(unsafe.Pointer(&w.reply[0])) + uintptr(headerSize)) % pageSize
	return w.reply[start:][:size]
}

// decode copies the start of a message into one of the protocol's structs.
func decode[T any](message []byte) (value T) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value)), message)
	return value
}

func newConnection(fd int) *connection {
	return &connection{fd: fd, wake: make(chan struct{}, 1), ended: make(chan struct{})}
}

// handshake answers the kernel's first request, INIT.
func (c *connection) handshake() error {
	if err := unix.SetNonblock(c.fd, true); err != nil {
		return err
	}
	request, err := c.receive(func([]byte) bool { return false })
	if err != nil {
		return err
	}
	c.kernel = decode[fuse.InitIn](request)
	return c.answer(&workspace{request: request}, &fuse.ReadIn{InHeader: c.kernel.InHeader})
}

func (c *connection) next() ([]byte, error) {
	return c.receive(func(request []byte) bool { return c.isReadAhead((*fuse.InHeader)(unsafe.Pointer(&request[0]))) })
}

// serve returns when the mount is gone and all requests have ended.
func (c *connection) serve() {
	c.workers.Go(c.lead)
	c.watchLeader()
	c.workers.Wait()
	_ = unix.Close(c.fd)
}

func (c *connection) lead() {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for {
		request, err := c.next()
		if err != nil {
			close(c.ended)
			return
		}
		w.request = append(w.request[:0], request...)
		in := decode[fuse.ReadIn](request) // beyond the header, it means something only for a read
		c.current.Store(in.Unique | busy)
		c.requests.Add(1)
		if c.resting.CompareAndSwap(true, false) {
			c.wake <- struct{}{}
		}
		if in.Opcode == opRead && in.Size >= largeRead {
			c.moveOnFrom(in.Unique)
		}
		_ = c.answer(w, &in) // it fails only if the request was withdrawn, or the mount is gone
		if !c.current.CompareAndSwap(in.Unique|busy, 0) {
			return
		}
	}
}

// moveOnFrom starts a new leader, if the present one is working on this request.
func (c *connection) moveOnFrom(request uint64) {
	if c.current.CompareAndSwap(request|busy, 0) {
		c.workers.Go(c.lead)
	}
}

// watchLeader keeps a request that waits without saying so, as for a slow disk, from holding up the rest.
func (c *connection) watchLeader() {
	tick := time.NewTicker(watchdogInterval)
	defer tick.Stop()
	for seen, quiet := uint64(0), 0; ; {
		select {
		case <-c.ended:
			return
		case <-tick.C:
		}
		if count := c.requests.Load(); count != seen {
			seen, quiet = count, 0
			continue
		}
		quiet++
		isIdle := quiet == quietIntervals
		if isIdle {
			c.resting.Store(true) // before the last look at the leader, so that no request slips between
		}
		c.moveOnFrom(c.current.Load())
		if isIdle {
			select {
			case <-c.ended:
			case <-c.wake:
			}
			quiet = 0
		}
	}
}

func (c *connection) answer(w *workspace, in *fuse.ReadIn) error {
	room := maxOtherReply
	if in.Opcode == opRead || in.Opcode == opReadDir || in.Opcode == opReadDirPlus {
		room = int(in.Size) + headerSize
	}
	reply := w.replyBuffer(room)
	size, status := c.protocol.HandleRequest([][]byte{w.request}, [][]byte{reply})
	if !status.Ok() { // go-fuse has made no reply, and the caller must not wait for ever
		size = headerSize
		*(*fuse.OutHeader)(unsafe.Pointer(&reply[0])) = fuse.OutHeader{Length: uint32(size), Status: -int32(status), Unique: in.Unique}
	}
	if size == 0 {
		return nil
	}
	_, err := unix.Write(c.fd, reply[:size])
	return err
}
