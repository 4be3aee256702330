package hdfs

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	maxSessions = 16
	// An idle session holds a DataNode's thread, and calls the NameNode once a second.
	idleTimeout = 10 * time.Second
)

type pool struct {
	slots chan struct{}
	mu    sync.Mutex
	idle  []*session
}

// with lends a session, if possible one that stands at want. A session that has
// met a fault is thrown away, so that the next has fresh credentials, keys,
// tokens and block locations.
func (n *NameNode) with(ctx context.Context, want place, use func(*session) error) error {
	select {
	case n.slots <- struct{}{}:
		defer func() { <-n.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s := n.take(want)
	if s == nil {
		var err error
		if s, err = n.connect(ctx, n.config.StallTimeout); err != nil {
			return err
		}
	}
	keep := context.AfterFunc(ctx, s.close)
	err := n.translate(use(s))
	if keep() && (err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		n.put(s)
	} else {
		s.close()
		n.closeIdle() // they would each meet the same fault in turn
	}
	return err
}

func (p *pool) take(want place) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	best := len(p.idle) - 1
	for i, s := range slices.Backward(p.idle) {
		if s.at.closenessTo(want) > p.idle[best].at.closenessTo(want) {
			best = i
		}
	}
	s := p.idle[best]
	p.idle = slices.Delete(p.idle, best, best+1)
	s.expiry.Stop()
	return s
}

func (p *pool) put(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
	s.expiry = time.AfterFunc(idleTimeout, func() { p.closeIf(func(idle *session) bool { return idle == s }) })
}

func (p *pool) closeIdle() { p.closeIf(func(*session) bool { return true }) }

func (p *pool) closeIf(unwanted func(*session) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(s *session) bool {
		if !unwanted(s) {
			return false
		}
		s.close()
		return true
	})
}
