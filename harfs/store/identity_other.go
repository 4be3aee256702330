//go:build !linux && !darwin

package store

import "io/fs"

func addIdentity(info *Info, _ fs.FileInfo) {
	info.Owner = Owner{User: "nobody", Group: "nobody"}
}
