package harfs

import (
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/harmount/harmount/cache"
	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/internal/lease"
)

// A process has one supply of descriptors, so all archives share one pool. With
// their side files, idle files take at most 128.
const maxIdleFiles = 64

var openFiles = lease.NewPool[*StoredFile](maxIdleFiles, func(f store.File) { f.Close() })

// A StoredFile is one version of a file in a store, read through the cache. It
// holds a descriptor only while there are some to spare.
type StoredFile struct {
	*cache.File
	open   func() (store.File, error)
	closed atomic.Bool
}

// OpenFile gives access to a file that is no part of an archive. It does no I/O.
func (o Options) OpenFile(place store.Location, info store.Info) *StoredFile {
	return o.newStoredFile(place.Store, info.Size, func() (store.File, error) { return place.Store.Open(place.Path, info) })
}

func (o Options) newStoredFile(s store.Store, size int64, open func() (store.File, error)) *StoredFile {
	f := &StoredFile{open: open}
	f.File = o.CacheFor(s).NewFile(size, func(p []byte, off int64) error {
		return f.use(func(file store.File) error { return file.Fill(p, off) })
	})
	return f
}

func (f *StoredFile) use(do func(store.File) error) error {
	held, err := openFiles.Get(f, func() (store.File, int64, error) {
		if f.closed.Load() {
			return nil, 0, fs.ErrClosed
		}
		file, err := f.open()
		return file, 1, err
	})
	if err == nil {
		err = do(held.Value)
		held.Release()
	}
	if errors.Is(err, store.ErrChanged) {
		return fmt.Errorf("%w; open or mount it again", err)
	}
	return err
}

// Close frees the descriptor and the cached bytes. Reads fail from then on.
func (f *StoredFile) Close() error {
	f.closed.Store(true)
	openFiles.Drop(f)
	f.Drop()
	return nil
}
