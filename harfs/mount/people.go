package mount

import (
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
)

// The kernel's own number for an unmapped user or group.
const nobody = 65534

// people decides who owns each node on this host, and who may use it.
type people struct {
	Options
	unknownUID, unknownGID uint32
}

func newPeople(options Options) people {
	if options.AllowOther {
		return people{options, nobody, nobody}
	}
	return people{options, uint32(os.Geteuid()), uint32(os.Getegid())}
}

type permission struct{ uid, gid, bits uint32 }

func (p *people) permission(attr *view.Attr) permission {
	shown := p.onThisHost(attr.Access)
	shown.bits &^= uint32(p.Umask.Perm())
	if p.UID != nil {
		shown.uid = *p.UID
	}
	if p.GID != nil {
		shown.gid = *p.GID
	}
	if p.AllowOther {
		for _, guard := range attr.Guards {
			shown = shown.behind(p.onThisHost(guard), neededToPass(guard))
		}
	}
	return shown
}

func neededToPass(guard store.Access) uint32 {
	if guard.Mode.IsDir() {
		return 0o111
	}
	return 0o444
}

func (p *people) admitsAll(guards []store.Access) bool {
	return !p.AllowOther || !slices.ContainsFunc(guards, func(guard store.Access) bool {
		return uint32(guard.Mode.Perm())&neededToPass(guard) != neededToPass(guard)
	})
}

// admits reports whether a caller may even learn the name of a guarded node.
func (p *people) admits(caller fuse.Caller, guards []store.Access) bool {
	if !p.AllowOther || caller.Uid == 0 {
		return true
	}
	return !slices.ContainsFunc(guards, func(guard store.Access) bool { return !p.onThisHost(guard).allows(caller, neededToPass(guard)) })
}

// mayEnter repeats the kernel's own check on the mount's root.
func (p *people) mayEnter(caller fuse.Caller, root *view.Attr) bool {
	return caller.Uid == uint32(os.Geteuid()) || p.AllowOther && (caller.Uid == 0 || p.permission(root).allows(caller, 0o111))
}

// allows takes the needed bit for all three classes of user.
func (p permission) allows(caller fuse.Caller, need uint32) bool {
	class := uint32(0o007)
	if caller.Uid == p.uid {
		class = 0o700
	} else if p.bits&need != need && isInGroup(caller, p.gid) {
		class = 0o070
	}
	return p.bits&need&class != 0
}

// FUSE passes on only a caller's primary group.
func isInGroup(caller fuse.Caller, gid uint32) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", caller.Pid))
	_, groups, _ := strings.Cut(string(status), "\nGroups:")
	groups, _, _ = strings.Cut(groups, "\n")
	return caller.Gid == gid || slices.Contains(strings.Fields(groups), fmt.Sprint(gid))
}

func (p *people) onThisHost(access store.Access) permission {
	result := permission{p.unknownUID, p.unknownGID, uint32(store.ModeBits(access.Mode))}
	uid, gid := access.Owner.IDs()
	if uid >= 0 {
		result.uid = uint32(uid)
	}
	if gid >= 0 {
		result.gid = uint32(gid)
	}
	return result
}

// behind narrows p to the users whom guard grants the needed bit. The kernel
// checks one mode per node and asks us nothing, so both must fit in one mode.
// That is exact unless they single out two different users or groups, and then
// errs towards refusal.
func (p permission) behind(guard permission, need uint32) permission {
	if guard.bits &= need; guard.bits == need {
		return p
	}
	const readOrSearch = 0o5
	owner, group, other := p.bits>>6&7, p.bits>>3&7, p.bits&7
	groupMatters := (group^other)&readOrSearch != 0
	ownerMatters := p.uid != 0 && (groupMatters || (owner^other)&readOrSearch != 0)

	if !ownerMatters || guard.grants(p.uid) == 0 {
		if p.uid != guard.uid {
			owner = p.grants(guard.uid)
		}
		if p.uid = guard.uid; guard.grants(p.uid) == 0 {
			owner = 0
		}
	}
	if !groupMatters {
		p.gid = guard.gid
	}
	groupPasses, otherPasses := guard.bits&0o070 != 0, guard.bits&0o007 != 0
	if p.gid != guard.gid {
		groupPasses = groupPasses && otherPasses
		otherPasses = groupPasses
	}
	if !groupPasses {
		group = 0
	}
	if !otherPasses {
		other = 0
	}
	p.bits = p.bits&^0o777 | owner<<6 | group<<3 | other
	return p
}

// grants returns the three bits that apply to a user.
func (p permission) grants(uid uint32) uint32 {
	group, other := p.bits>>3&7, p.bits&7
	if uid == p.uid {
		return p.bits >> 6 & 7
	}
	if group == other {
		return other
	}
	account, err := user.LookupId(strconv.Itoa(int(uid)))
	if err != nil {
		return group & other
	}
	if groups, _ := account.GroupIds(); slices.Contains(groups, strconv.Itoa(int(p.gid))) {
		return group
	}
	return other
}
