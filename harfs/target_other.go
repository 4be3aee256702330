//go:build !linux

package harfs

import (
	"os"
	"time"
)

func (d targetDir) create(name string) (*os.File, error) {
	return d.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (d targetDir) publish(temporary, name string, modTime time.Time) error {
	return d.publishPortably(temporary, name, modTime)
}
