package mount

import (
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/harfs/mount/internal/readahead"
	"github.com/harmount/harmount/harfs/view"
)

// An offset in a directory is a position in its listing, plus two for "." and "..".
var dotEntries = [...]string{".", ".."}

func positionAt(offset uint64) int {
	const dots, beyondAny = uint64(len(dotEntries)), 1<<31 - 1
	return int(min(max(offset, dots)-dots, beyondAny))
}

func (f *fileSystem) ReadDir(interrupt <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	r := f.newRequest(interrupt, &in.InHeader)
	defer r.finish()
	listing, err := f.listingFor(r, in)
	if err != nil {
		return f.fail(r, err)
	}
	return f.list(r, listing, in.Offset, func(entry fuse.DirEntry, _ *view.Attr) bool { return out.AddDirEntry(entry) })
}

// ReadDirPlus sends attributes along, which saves a round trip for each stat or open.
func (f *fileSystem) ReadDirPlus(interrupt <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	r := f.newRequest(interrupt, &in.InHeader)
	defer r.finish()
	gate, err := f.gateToCheck(r)
	if err != nil {
		return f.fail(r, err)
	}
	mayCacheNames := f.mayCacheNames(gate)
	if r.isReadAhead && readahead.IsBatchOffset(in.Offset) {
		f.listBatch(r, in.Offset, out, mayCacheNames)
		return fuse.OK
	}
	listing, err := f.listingFor(r, in)
	if err != nil {
		return f.fail(r, err)
	}
	if !r.isReadAhead && in.Offset == 0 {
		f.readAhead.DirectoryListed(r, r.node)
	}
	if r.isReadAhead && positionAt(in.Offset) >= listing.Len() {
		f.readAhead.HelperListed(r.node)
	}
	return f.list(r, listing, in.Offset, func(entry fuse.DirEntry, attr *view.Attr) bool {
		lookup := out.AddDirLookupEntry(entry)
		if lookup != nil && attr != nil && !attr.Unsized && !f.lacksGate(attr) {
			f.fillListed(lookup, attr, f.readAhead.Use(attr), mayCacheNames)
		}
		return lookup != nil
	})
}

func (f *fileSystem) listBatch(r *request, offset uint64, out *fuse.DirEntryList, mayCacheNames bool) {
	for entry := range f.readAhead.Batch(r, r.node, offset) {
		lookup := out.AddDirLookupEntry(fuse.DirEntry{Name: entry.Name, Mode: fuse.S_IFREG, Ino: entry.Inode, Off: entry.Offset})
		if lookup == nil {
			return
		}
		f.fillListed(lookup, entry.Attr, entry.Use, mayCacheNames)
	}
}

// fillListed may leave an entry with node 0. That gives only the name, and a LOOKUP fetches the rest.
func (f *fileSystem) fillListed(out *fuse.EntryOut, attr *view.Attr, use readahead.Use, mayCacheName bool) {
	if use != readahead.NameOnly {
		f.fillEntry(out, attr, mayCacheName && use == readahead.Open)
	}
}

// list passes the entries from an offset on to add, until that returns false. "." and ".." come without an Attr.
func (f *fileSystem) list(r *request, listing view.Listing, offset uint64, add func(fuse.DirEntry, *view.Attr) bool) fuse.Status {
	if offset < uint64(len(dotEntries)) {
		node := r.node
		for i, name := range dotEntries {
			attr, err := f.view.Attr(r, node)
			if err != nil {
				return f.fail(r, err)
			}
			entry := fuse.DirEntry{Name: name, Mode: fuse.S_IFDIR, Ino: attr.Inode, Off: uint64(i + 1)}
			if entry.Off > offset && !add(entry, nil) {
				return fuse.OK
			}
			node = attr.Parent
		}
	}
	next := max(offset, uint64(len(dotEntries)))
	for attr := range view.Entries(listing, positionAt(offset)) {
		next++
		if !add(fuse.DirEntry{Name: attr.Name, Mode: fileType(attr), Ino: attr.Inode, Off: next}, attr) {
			break
		}
	}
	return fuse.OK
}
