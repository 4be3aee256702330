package mount

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// Status travels as an attribute of the mount's root, so it needs no socket, and
// the kernel tells us who asks. The kernel checks no permission for system.* names
// (fs/xattr.c, xattr_permission), and so never waits for storage to learn a mode.
const (
	statusXAttr  = "system.harmount.status"
	maxXAttrSize = 64 << 10
)

// Status is what a mount has done since it began.
type Status struct {
	PID   int       `json:"pid"`
	Since time.Time `json:"since"`
	// Entries counts files and directories, as View.Totals does.
	Entries int64 `json:"entries"`
	// BytesRead went to the kernel, read-ahead included. The kernel serves repeated reads by itself.
	BytesRead int64 `json:"bytes_read"`
	StoreCounts
	// Errors counts the requests that failed with EIO.
	Errors int64 `json:"errors"`
	// LastErrors are the latest distinct errors and warnings, oldest first.
	LastErrors []Failure `json:"last_errors"`
}

// StoreCounts describe the traffic between a view and its storage.
type StoreCounts struct {
	// BytesFetched were asked of the disk or the cluster.
	BytesFetched int64 `json:"bytes_fetched"`
	// CacheHits and CacheMisses count reads, by whether their first byte was in the cache.
	CacheHits   int64 `json:"cache_hits"`
	CacheMisses int64 `json:"cache_misses"`
	// Retries counts the attempts at a cluster that followed a failed one.
	Retries int64 `json:"retries"`
}

// Status returns the mount's counts and its last errors, whoever met them.
func (s *Server) Status() Status { return s.files.status(uint32(os.Geteuid())) }

func (f *fileSystem) status(viewer uint32) Status {
	s := Status{PID: os.Getpid(), Since: f.since, BytesRead: f.bytesRead.Load() + f.pusher.bytesPushed.Load()}
	s.Entries, _ = f.view.Totals()
	s.Errors, s.LastErrors = f.journal.seenBy(viewer)
	if f.storeCounts != nil {
		s.StoreCounts = f.storeCounts()
	}
	return s
}

func (f *fileSystem) statusFor(caller fuse.Caller) (string, fuse.Status) {
	if !f.people.mayEnter(caller, f.root.Load()) {
		return "", fuse.EACCES
	}
	text, _ := json.Marshal(f.status(caller.Uid)) // it holds only numbers, times and strings
	return string(text), fuse.OK
}

// Status asks the mount's process. It fails with fs.ErrPermission for a user who may not enter the mount.
func (e Entry) Status() (status Status, err error) {
	text, n, err := make([]byte, maxXAttrSize), 0, fs.ErrPermission
	if e.isOpenTo(os.Geteuid()) {
		n, err = ask(func() (int, error) { return unix.Getxattr(e.Dir, statusXAttr, text) })
	}
	if err == nil {
		err = json.Unmarshal(text[:n], &status)
	}
	if err != nil {
		return status, fmt.Errorf("%s: %w", e.Dir, err)
	}
	return status, nil
}
