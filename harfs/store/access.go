package store

import (
	"io/fs"
	"os/user"
	"strconv"
	"sync"
	"sync/atomic"
)

// Access is a file's type and who may use it.
type Access struct {
	Mode  fs.FileMode
	Owner Owner
}

// Owner is a file's user and group. Hadoop knows them by name, and the local
// disk by number.
type Owner struct {
	User, Group string
	UID, GID    uint32
	Local       bool // the numbers are set, not the names
}

// Names returns the user's and the group's names, or their numbers where this
// host has no name for them.
func (o Owner) Names() (userName, groupName string) {
	if !o.Local {
		return o.User, o.Group
	}
	names, known := localNames.Load(o)
	if !known {
		pair := [2]string{strconv.FormatUint(uint64(o.UID), 10), strconv.FormatUint(uint64(o.GID), 10)}
		if u, err := user.LookupId(pair[0]); err == nil {
			pair[0] = u.Username
		}
		if g, err := user.LookupGroupId(pair[1]); err == nil {
			pair[1] = g.Name
		}
		names, _ = localNames.LoadOrStore(o, pair)
	}
	return names.([2]string)[0], names.([2]string)[1]
}

// IDs returns the user's and the group's numbers on this host, or -1 for a
// name that it does not know. A name of digits is still a name.
func (o Owner) IDs() (uid, gid int) {
	if o.Local {
		return int(o.UID), int(o.GID)
	}
	if last := lastResolved.Load(); last != nil && last.Owner == o {
		return last.uid, last.gid
	}
	ids, known := localIDs.Load(o)
	if !known {
		r := &resolved{o, -1, -1}
		if u, err := user.Lookup(o.User); err == nil {
			r.uid = parseID(u.Uid)
		}
		if g, err := user.LookupGroup(o.Group); err == nil {
			r.gid = parseID(g.Gid)
		}
		ids, _ = localIDs.LoadOrStore(o, r)
	}
	r := ids.(*resolved)
	lastResolved.Store(r)
	return r.uid, r.gid
}

type resolved struct {
	Owner
	uid, gid int
}

var (
	localNames, localIDs sync.Map
	lastResolved         atomic.Pointer[resolved] // a listing asks the same for each entry
)

func parseID(s string) int {
	id, err := strconv.Atoi(s)
	if err != nil {
		return -1
	}
	return id
}

const stickyBit = 0o1000

// ModeFromBits converts a mode as Hadoop and Unix store it: nine permission
// bits and the sticky bit.
func ModeFromBits(bits uint16, isDir bool) fs.FileMode {
	mode := fs.FileMode(bits).Perm()
	if bits&stickyBit != 0 {
		mode |= fs.ModeSticky
	}
	if isDir {
		mode |= fs.ModeDir
	}
	return mode
}

// ModeBits is the reverse of ModeFromBits.
func ModeBits(mode fs.FileMode) uint16 {
	if mode&fs.ModeSticky != 0 {
		return uint16(mode.Perm()) | stickyBit
	}
	return uint16(mode.Perm())
}
