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
		entries = append(entries, d.entry(attr))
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

func (d *directory) entry(attr *Attr) fs.DirEntry {
	if attr.Unsized {
		return &unsizedEntry{info{*attr}, d.view}
	}
	return &info{*attr}
}

type unsizedEntry struct {
	info
	view View
}

func (e *unsizedEntry) Info() (fs.FileInfo, error) {
	attr, err := e.view.Attr(e.attr.Node)
	if err != nil {
		return nil, err
	}
	return &info{attr}, nil
}

// Copy writes a whole file to w, by way of buffer.
func Copy(w io.Writer, v View, file Node, buffer []byte) error {
	for off := int64(0); ; off += int64(len(buffer)) {
		n, err := v.Read(file, buffer, off)
		if err == nil {
			_, err = w.Write(buffer[:n])
		}
		if err != nil || n < len(buffer) {
			return err
		}
	}
}
