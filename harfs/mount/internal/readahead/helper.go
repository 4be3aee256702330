package readahead

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/harmount/harmount/internal/nofollow"
)

const helperName = "fuse-readahead"

// An order is one message to the helper. The directory's path follows it.
type order struct {
	Device uint64
	Offset uint64 // at which to read the batch, or 0 if listing the directory does it all
	List   bool
	// The kernel goes through all of a cached listing to find an offset, so that of a large directory is dropped first.
	DropListing bool
}

// helperThreads is how many orders are carried out at once.
func helperThreads() int { return min(runtime.NumCPU(), 4) }

// IsHelper reports whether this process was started as the helper.
func IsHelper() bool { return len(os.Args) == 1 && os.Args[0] == helperName }

// RunHelper carries out the orders on standard input, until that ends.
func RunHelper() {
	_ = os.WriteFile("/proc/self/comm", []byte(helperName), 0) // ps would show "exe"
	var threads sync.WaitGroup
	for range helperThreads() {
		threads.Go(takeOrders)
	}
	threads.Wait()
}

func takeOrders() {
	runtime.LockOSThread() // the mount knows our requests by the thread that they come from
	if binary.Write(os.Stdout, binary.NativeEndian, uint32(unix.Gettid())) != nil {
		return
	}
	message, entries := make([]byte, 64<<10), make([]byte, 64<<10)
	for {
		size, err := unix.Read(unix.Stdin, message)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		var o order
		used, err := binary.Decode(message[:max(size, 0)], binary.NativeEndian, &o)
		if err != nil {
			return
		}
		if dir, err := o.open(string(message[used:size])); err == nil {
			o.carryOut(dir, entries)
			_ = unix.Close(dir) // anything that stayed open could keep the mount busy
		}
	}
}

// carryOut passes over whatever fails. A reader will meet the same error, and report it.
func (o *order) carryOut(dir int, buffer []byte) {
	for size := 1; o.List && size > 0; {
		size, _ = unix.Getdents(dir, buffer)
	}
	if o.Offset == 0 {
		return
	}
	missing, isAnswered := o.readBatch(dir, buffer)
	// A cached listing that ends with a page makes the kernel take any other offset for its end.
	if !isAnswered && !o.DropListing {
		o.DropListing = true
		missing, _ = o.readBatch(dir, buffer)
	}
	pull(dir, missing)
}

// readBatch lists a batch to its end, and returns the files that the mount has not stored.
func (o *order) readBatch(dir int, buffer []byte) (missing []string, isAnswered bool) {
	if o.DropListing {
		_ = unix.Fadvise(dir, 0, 0, unix.FADV_DONTNEED)
	}
	if _, err := unix.Seek(dir, int64(o.Offset), unix.SEEK_SET); err != nil {
		return nil, false
	}
	for ; ; isAnswered = true {
		size, _ := unix.Getdents(dir, buffer)
		if size <= 0 {
			return missing, isAnswered
		}
		for entries := buffer[:size]; len(entries) > 0; {
			var layout unix.Dirent
			offset := binary.NativeEndian.Uint64(entries[unsafe.Offsetof(layout.Off):])
			length := binary.NativeEndian.Uint16(entries[unsafe.Offsetof(layout.Reclen):])
			if offset&pullBit != 0 {
				name, _, _ := bytes.Cut(entries[unsafe.Offsetof(layout.Name):length], []byte{0})
				missing = append(missing, string(name))
			}
			if offset&lastBit != 0 {
				return missing, true
			}
			entries = entries[length:]
		}
	}
}

// pull has the kernel read files, as any program could.
func pull(dir int, names []string) {
	// The kernel has few places for READs that nobody waits for, and readers need
	// some. So each group of files waits for the first of the group before.
	groupSize := 8 / helperThreads()
	previous := -1
	for i, name := range names {
		file, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		_ = unix.Fadvise(file, 0, 0, unix.FADV_WILLNEED) // which sends the READs
		if i%groupSize == 0 {
			waitFor(previous)
			previous = file
		} else {
			_ = unix.Close(file)
		}
	}
	waitFor(previous)
}

func waitFor(file int) {
	if file >= 0 {
		_, _ = unix.Read(file, make([]byte, 1))
		_ = unix.Close(file)
	}
}

// open follows no link, in case a directory of a tree has just been replaced by one.
func (o *order) open(path string) (int, error) {
	dir, err := nofollow.Open(path, unix.O_RDONLY|unix.O_DIRECTORY)
	var stat unix.Stat_t
	if err == nil && (unix.Fstat(dir, &stat) != nil || stat.Dev != o.Device) {
		_ = unix.Close(dir)
		return 0, unix.EXDEV // the mount has been moved or covered
	}
	return dir, err
}
