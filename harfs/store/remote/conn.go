package remote

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

// Conn is a connection that fails when it has been silent for too long, however
// long a healthy transfer takes.
type Conn struct {
	net.Conn
	stall  time.Duration
	broken atomic.Pointer[error]
}

// Dial connects to address over TCP.
func Dial(ctx context.Context, address string, stall time.Duration) (*Conn, error) {
	conn, err := (&net.Dialer{Timeout: stall}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: conn, stall: stall}, nil
}

func (c *Conn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.stall))
	n, err := c.Conn.Read(p)
	if err != nil {
		c.broken.CompareAndSwap(nil, new(err))
	}
	return n, err
}

// Write also gives more time to a Read that is already waiting for the answer.
func (c *Conn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}

// ReadError returns the first error that a Read met.
func (c *Conn) ReadError() error {
	if err := c.broken.Load(); err != nil {
		return *err
	}
	return nil
}
