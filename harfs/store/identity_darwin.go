package store

import (
	"io/fs"
	"syscall"
)

func addIdentity(info *Info, stat fs.FileInfo) {
	sys := stat.Sys().(*syscall.Stat_t)
	info.Owner = Owner{UID: sys.Uid, GID: sys.Gid, Local: true}
	info.ID, info.Changed = sys.Ino, sys.Ctimespec.Nano()
}
