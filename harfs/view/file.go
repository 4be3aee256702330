package view

import (
	"io"
	"io/fs"
)

type handle struct {
	view View
	path string
	info info
}

// Stat implements fs.File.
func (h *handle) Stat() (fs.FileInfo, error) { return &h.info, nil }

// Close implements fs.File. An open file holds nothing that needs releasing.
func (h *handle) Close() error { return nil }

// File is an open regular file of an FS. ReadAt may be called concurrently.
type File struct {
	handle
	io.SectionReader
}

type contents struct{ *handle }

func (c contents) ReadAt(p []byte, off int64) (int, error) {
	n, err := c.view.Read(c.info.attr.Node, p, off)
	if err != nil {
		return 0, &fs.PathError{Op: "read", Path: c.path, Err: err}
	}
	return n, nil
}

type directory struct {
	handle
	position int
}

func (d *directory) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.path, Err: ErrIsDir}
}

func (d *directory) ReadDir(limit int) ([]fs.DirEntry, error) {
	var entries []fs.DirEntry
	err := d.view.List(d.info.attr.Node, d.position, func(attr *Attr) bool {
		entries = append(entries, &info{*attr})
		d.position = attr.Position + 1
		return len(entries) != limit
	})
	if err != nil {
		return entries, &fs.PathError{Op: "readdir", Path: d.path, Err: err}
	}
	if limit > 0 && len(entries) == 0 {
		return nil, io.EOF
	}
	return entries, nil
}
