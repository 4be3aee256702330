package integration

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

func TestRootFstab(t *testing.T) {
	archive := filepath.Join(TempDir(t), "a,b c.har")
	Check(t, os.Rename(Archive(t, File("f.gz", Gzip("x"))), archive))
	for _, fsType := range []string{"harmount", "fuse.harmount"} {
		for _, source := range []string{archive, archive + "/", "har://file-localhost" + archive} {
			mnt, mount := Fstab(t, source, fsType, "defaults,rw,nofail,_netdev,x-systemd.automount,allow_other,text,cache_size=8MiB")
			mount("-an").OK()
			mount("-a").OK() // which must find the line mounted
			Equal(t, "f", Cmd(t, "cat", mnt+"/f").As(Bob).OK(), "x")
			Mentions(t, Cmd(t, "findmnt", "-rno", "FSTYPE,OPTIONS", mnt).OK(), "fuse.harmount ro,nosuid,nodev")
			Cmd(t, "umount", mnt).OK()
			Equal(t, "mounted", IsMounted(mnt), false)
		}
	}
}

func TestRootFstabFlagsAndMistakes(t *testing.T) {
	archive := Archive(t, File("f", "x"))
	mnt, mount := Fstab(t, archive, "harmount", "noauto,alow_other")
	mount(mnt).Fails(2, `"alow_other": no such option`)
	mount("-sfv", mnt).OK()
	Equal(t, "mounted by -f", IsMounted(mnt), false)
	mount("-s", mnt).OK()
	Equal(t, "f", Read(t, mnt, "f"), "x")
	mount("-s", "-o", "remount,rw", mnt).Fails(2, "unmount it and mount it again")

	mnt, mount = Fstab(t, archive+"/absent", "harmount", "defaults")
	mount(mnt).Fails(1, `no member "absent"`)
	mount("-o", "foreground", mnt).Fails(2, "foreground")
}

// With no package, and so no helper of ours, mount.fuse3 runs harmount from the PATH.
func TestRootMountFuse(t *testing.T) {
	NeedRoot(t)
	mnt := MountPoint(t)
	Sh(t, `/sbin/mount.fuse3 "$1" "$2" -n -o rw,nofail,_netdev,noauto,x-systemd.automount -t fuse.harmount`, Archive(t, File("f", "x")), mnt).OK()
	Equal(t, "f", Read(t, mnt, "f"), "x")
}

func TestRootFstabLineForUsers(t *testing.T) {
	mnt, _ := Fstab(t, Archive(t, manyFiles(1, 200)...), "harmount", "user,noauto,log=/dev/null")
	Check(t, os.Chown(mnt, int(Alice.ID), -1))
	Cmd(t, "mount", "--bind", mnt+"/../fstab", "/etc/fstab").OK()
	defer Cmd(t, "umount", "/etc/fstab").OK()
	got := Sh(t, `mount "$1"; cat $(seq -f "$1/000/%04g" 0 99) | wc -c; umount "$1"`, mnt).As(Alice).OK()
	Equal(t, "bytes", got, "51200\n")
}
