package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"
)

// WriteStallTimeout is how long a connection that carries a new file may stay
// silent. It is long because a write is not tried again, and waits for its source.
const WriteStallTimeout = 5 * time.Minute

// A WritableServer is a Server that takes new files. The methods are those of store.Writable.
type WritableServer interface {
	Mkdir(ctx context.Context, path string, mode fs.FileMode) error
	Put(ctx context.Context, path string, replication int, write func(io.Writer) error) error
	Chmod(ctx context.Context, path string, mode fs.FileMode) error
	Rename(ctx context.Context, from, to string) error
	RemoveAll(ctx context.Context, path string) error
}

func (s *Store) change(op, name string, attempt func(context.Context, WritableServer) error) error {
	return s.retry(op, name, func(ctx context.Context, server Server) error { return attempt(ctx, server.(WritableServer)) })
}

// Mkdir implements store.Writable.
func (s *Store) Mkdir(name string, mode fs.FileMode) error {
	return s.change("mkdir", name, func(ctx context.Context, w WritableServer) error { return w.Mkdir(ctx, name, mode) })
}

// Chmod implements store.Writable.
func (s *Store) Chmod(name string, mode fs.FileMode) error {
	return s.change("chmod", name, func(ctx context.Context, w WritableServer) error { return w.Chmod(ctx, name, mode) })
}

// RemoveAll implements store.Writable.
func (s *Store) RemoveAll(name string) error {
	return s.change("remove", name, func(ctx context.Context, w WritableServer) error { return w.RemoveAll(ctx, name) })
}

// Rename implements store.Writable.
func (s *Store) Rename(from, to string) error {
	moving, err := s.Stat(from)
	if err != nil {
		return err
	}
	return s.retry("rename", to, func(ctx context.Context, server Server) error {
		there, err := server.Stat(ctx, to)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return server.(WritableServer).Rename(ctx, from, to)
		case err == nil && (there.ID != moving.ID || moving.ID == 0):
			return Final(fs.ErrExist)
		}
		return err // nil if an attempt went through whose answer was lost
	})
}

// Put implements store.Writable. It makes one attempt, on the server that has just answered.
func (s *Store) Put(name string, replication int, write func(io.Writer) error) error {
	dir, err := s.Stat(path.Dir(name))
	if err != nil {
		return err
	}
	if dir.ErasureCoded && s.Striped != nil {
		if err := s.checkStriped(path.Dir(name)); err != nil {
			return err
		}
		return s.Striped.Put(name, replication, write)
	}
	server := s.servers[s.preferred.Load()].(WritableServer)
	var own error
	err = server.Put(context.Background(), name, replication, func(w io.Writer) error {
		own = write(namedWriter{w, s.URL(name)})
		return own
	})
	if own != nil || err == nil {
		return own
	}
	return &fs.PathError{Op: "write", Path: s.URL(name), Err: err}
}

type namedWriter struct {
	io.Writer
	name string
}

func (w namedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		err = &fs.PathError{Op: "write", Path: w.name, Err: err}
	}
	return n, err
}
