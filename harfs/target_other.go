//go:build !linux

package harfs

func (d *targetDir) begin() (draft, error) { return d.beginNamed() }
