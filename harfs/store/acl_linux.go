package store

import (
	"encoding/binary"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"
)

// Tags of POSIX ACL entries, from linux/posix_acl.h.
const (
	aclNamedUser   = 0x02
	aclOwningGroup = 0x04
	aclNamedGroup  = 0x08
)

// narrowByACL removes from the group's and the others' bits whatever the ACL
// denies to anyone who might be among them. With an ACL the group's bits are
// only an upper bound.
func narrowByACL(path string, mode fs.FileMode) (_ fs.FileMode, hasACL bool) {
	size, err := unix.Lgetxattr(path, "system.posix_acl_access", nil)
	if err != nil || size == 0 {
		return mode, false
	}
	const header, entrySize = 4, 8
	acl := make([]byte, size)
	if size, err = unix.Lgetxattr(path, "system.posix_acl_access", acl); err != nil || size < header {
		return mode &^ 0o077, true
	}
	mask := mode >> 3 & 7
	group, other := mask, mode&7
	for entry := range slices.Chunk(acl[header:size], entrySize) {
		granted := fs.FileMode(binary.LittleEndian.Uint16(entry[2:])) & mask
		switch binary.LittleEndian.Uint16(entry) {
		case aclNamedUser:
			group, other = group&granted, other&granted
		case aclOwningGroup:
			group &= granted
		case aclNamedGroup:
			other &= granted
		}
	}
	return mode&^0o077 | group<<3 | other, true
}
