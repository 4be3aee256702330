package hadoop

import (
	"strings"
	"testing"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

func TestRootFstab(t *testing.T) {
	c := cluster(t)
	archive := c.put(t, Archive(t, File("f", "x")))
	c.do(t, "fs", "-chown", "-R", "archivist", archive)
	c.do(t, "fs", "-chmod", "700", archive)
	for fsType, source := range map[string]string{"harmount": "hdfs://" + archive, "fuse.harmount": "webhdfs://Cluster5" + archive} {
		mnt, mount := Fstab(t, source, fsType, "_netdev,nofail,hadoop_conf="+c.Dir+"/client,hadoop_user=archivist")
		mount("-o", "hadoop_user=stranger", mnt).Fails(1, "permission denied")
		mount("-a").OK()
		mount("-a").OK()
		Equal(t, "f", Read(t, mnt, "f"), "x")
		Cmd(t, "umount", mnt).OK()
	}
}

func TestStatusDuringAnOutage(t *testing.T) {
	c := cluster(t)
	members := spacedMembers()
	archive := c.put(t, Archive(t, members...))
	mnt := Mount(t, "--tree", "--timeout=2s", smallCache, "hdfs://Cluster5"+strings.TrimSuffix(archive, "/a.har"))
	wantBytes(t, mnt+"/a.har", members[0])
	Inject(c.DataNodes, Fault{Refuse: true})
	wantEIO(t, mnt+"/a.har", members[4])
	Inject(c.NameNodes, Fault{Silent: true})
	s := StatusOf(t, mnt)
	Mentions(t, s.LastErrors, "/a.har/4: read hdfs://Cluster5"+archive+"/part-0: gave up after")
	Equal(t, "retries and errors", s.Retries > 0 && s.Errors > 0, true)
}
