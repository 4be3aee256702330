package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/store/remote"
	"github.com/harmount/harmount/internal/parallel"
)

const (
	// Reading on and discarding this much costs less than a new connection.
	maxSkip = 128 << 10
	// The library reconnects without limit when streams are cut between packets.
	maxDialsPerMiB = 16
)

// A session is a client of the library with at most one open file, used by one
// goroutine at a time. The library's clients are not safe to share, and its dial
// hook does not say which reader a connection is for.
type session struct {
	client *hdfs.Client
	stall  time.Duration
	reader *hdfs.FileReader
	at     place
	expiry *time.Timer

	mu        sync.Mutex
	ctx       context.Context // ends at close
	cancel    context.CancelFunc
	dataNodes []*remote.Conn
	dialsLeft int
}

// A place is an offset in one version of a file.
type place struct {
	path string
	info store.Info
	off  int64
}

const (
	otherFile = iota
	sameFile
	justBefore
)

func (p place) closenessTo(want place) int {
	switch {
	case p.path == "" || p.path != want.path || !p.info.SameVersion(want.info):
		return otherFile
	case p.off <= want.off && want.off-p.off <= maxSkip:
		return justBefore
	}
	return sameFile
}

func (n *NameNode) connect(ctx context.Context, stall time.Duration) (*session, error) {
	s := &session{stall: stall}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return parallel.Await(ctx, func() (*session, error) {
		err := n.handshake(s)
		if err != nil || ctx.Err() != nil {
			s.close()
		}
		return s, err
	})
}

func (n *NameNode) handshake(s *session) (err error) {
	options := n.config.Client
	if n.config.Login != nil {
		if options.KerberosClient, err = n.config.Login(); err != nil {
			return err
		}
	}
	conn, err := remote.Dial(s.ctx, n.address, s.stall)
	if err != nil {
		return remote.Unreachable(n.address, err)
	}
	context.AfterFunc(s.ctx, func() { conn.Close() })
	// Failover is ours: the library bars a NameNode for five seconds after any fault.
	unused := make(chan net.Conn, 1)
	unused <- conn
	options.Addresses, options.DatanodeDialFunc = []string{n.address}, s.dialDataNode
	options.NamenodeDialFunc = func(context.Context, string, string) (net.Conn, error) {
		select {
		case conn := <-unused:
			return conn, nil
		default:
			return nil, errors.New("the connection was lost")
		}
	}
	client, err := hdfs.NewClient(options)
	if err != nil {
		return n.translate(err)
	}
	context.AfterFunc(s.ctx, func() { client.Close() })
	s.client = client
	return nil
}

func (s *session) dialDataNode(_ context.Context, _, address string) (net.Conn, error) {
	s.mu.Lock()
	s.dialsLeft--
	exhausted := s.dialsLeft < 0
	s.mu.Unlock()
	if exhausted {
		return nil, fmt.Errorf("connections to DataNodes keep breaking, last to %s", address)
	}
	conn, err := remote.Dial(s.ctx, address, s.stall)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		conn.Close()
		return nil, s.ctx.Err()
	}
	s.dataNodes = append(s.dataNodes, conn)
	return conn, nil
}

// close ends every call that is under way. It may be called more than once.
func (s *session) close() {
	s.cancel()
	_ = s.keepDataNodes(0, 0)
}

// keepDataNodes closes all but the newest connections, since the library leaks
// those that failed, and allows a number of new ones. It returns the first
// error that a read met on any.
func (s *session) keepDataNodes(newest, dials int) (readErr error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialsLeft = dials
	old := max(0, len(s.dataNodes)-newest)
	for i, conn := range s.dataNodes {
		if err := conn.ReadError(); err != nil && readErr == nil {
			readErr = fmt.Errorf("the connection to the DataNode at %s broke: %w", conn.RemoteAddr(), err)
		}
		if i < old {
			conn.Close()
		}
	}
	s.dataNodes = slices.Delete(s.dataNodes, 0, old)
	return readErr
}

func (s *session) fill(ctx context.Context, want place, p []byte) error {
	_ = s.keepDataNodes(1, maxDialsPerMiB*(1+len(p)>>20))
	if err := s.moveTo(ctx, want); err != nil {
		return err
	}
	_, err := io.ReadFull(s.reader, p)
	s.at.off = want.off + int64(len(p))
	// When a connection breaks, the library hands over what it had of a packet
	// unchecked, and carries on with another replica.
	if broken := s.keepDataNodes(1, 0); broken != nil {
		return broken
	}
	return err
}

func (s *session) moveTo(ctx context.Context, want place) error {
	switch s.at.closenessTo(want) {
	case justBefore:
		_, err := io.CopyN(io.Discard, s.reader, want.off-s.at.off)
		return err
	case otherFile:
		s.closeReader()
		reader, err := parallel.Await(ctx, func() (*hdfs.FileReader, error) { return s.client.Open(want.path) }) // it may call a KMS
		if err != nil {
			return err
		}
		if s.reader, s.at = reader, want; !infoOf(reader.Stat()).SameVersion(want.info) {
			return store.ErrChanged
		}
	}
	// On an open stream Seek can land in the wrong block, so go by way of the end, which closes it.
	if _, err := s.reader.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	_, err := s.reader.Seek(want.off, io.SeekStart)
	return err
}

func (s *session) closeReader() {
	if s.reader != nil {
		s.reader.Close()
	}
	s.reader, s.at = nil, place{}
}
