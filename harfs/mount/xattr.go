package mount

import (
	"strconv"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/harmount/harmount/harfs/view"
)

const xattrPrefix = "user.har."

// ListXAttr names none. Otherwise cp -a and rsync -X would spend round trips on
// each, and stamp parts and offsets on copies that lie in no part.
func (f *fileSystem) ListXAttr(<-chan struct{}, *fuse.InHeader, []byte) (uint32, fuse.Status) {
	return 0, fuse.OK
}

func (f *fileSystem) GetXAttr(_ <-chan struct{}, in *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	value, status := f.xattr(in, name)
	if status.Ok() && copy(dest, value) < len(value) {
		status = fuse.ERANGE // which go-fuse turns into the answer if only the size was asked for
	}
	return uint32(len(value)), status
}

func (f *fileSystem) xattr(in *fuse.InHeader, name string) (string, fuse.Status) {
	switch {
	case name == statusXAttr && view.Node(in.NodeId) == view.Root:
		return f.statusFor(in.Caller)
	case name == "security.selinux" || strings.HasPrefix(name, "system."):
		return "", fuse.ENOTSUP // on which ls -l stops asking for each file
	case !strings.HasPrefix(name, xattrPrefix):
		return "", fuse.ENODATA
	}
	attr, err := f.view.Attr(view.Node(in.NodeId))
	if err != nil {
		return "", f.fail(in, err)
	}
	owner, group := attr.Owner.Names()
	switch key := name[len(xattrPrefix):]; {
	case key == "owner":
		return owner, fuse.OK
	case key == "group":
		return group, fuse.OK
	case key == "part" && attr.Part != "":
		return attr.Part, fuse.OK
	case key == "offset" && attr.Part != "":
		return strconv.FormatInt(attr.Offset, 10), fuse.OK
	}
	return "", fuse.ENODATA
}
