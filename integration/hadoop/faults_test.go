package hadoop

import (
	"strings"
	"testing"
	"time"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

// mountBoth mounts one archive over each protocol, so that a slow fault is staged once.
func mountBoth(t *testing.T, c *testCluster, flags ...string) (archive string, members []Member, mounts []string) {
	members = spacedMembers()
	archive = c.put(t, Archive(t, members...))
	for _, scheme := range schemes {
		mounts = append(mounts, Mount(t, append(flags, smallCache, scheme+"://Cluster5"+archive)...))
	}
	return archive, members, mounts
}

func wantBytesOnAll(t *testing.T, mounts []string, m Member) {
	t.Helper()
	for _, mnt := range mounts {
		wantBytes(t, mnt, m)
	}
}

func TestFailoverBothWays(t *testing.T) {
	c := cluster(t)
	_, members, mounts := mountBoth(t, c)
	wantBytesOnAll(t, mounts, members[0])
	for i, nodes := range [][2]string{{"0", "1"}, {"1", "0"}} {
		c.do(t, "standby", nodes[0])
		activated := make(chan error)
		time.AfterFunc(500*time.Millisecond, func() { activated <- c.Do("active", nodes[1]) })
		wantBytesOnAll(t, mounts, members[2+2*i]) // begins while both are standbys
		Check(t, <-activated)
	}
	Equal(t, "log", Log(t), "")
}

func TestNameNodeRestart(t *testing.T) {
	c := cluster(t)
	_, members, mounts := mountBoth(t, c)
	wantBytesOnAll(t, mounts, members[0])
	c.do(t, "standby", "0")
	restarted := make(chan error)
	go func() { restarted <- c.restartNameNode() }()
	wantBytesOnAll(t, mounts, members[3])
	Check(t, <-restarted)
}

func TestClosedIdleConnections(t *testing.T) {
	c := cluster(t)
	_, members, mounts := mountBoth(t, c)
	for _, m := range members[:3] {
		wantBytesOnAll(t, mounts, m)
		for _, p := range c.Proxies() {
			p.Cut()
		}
	}
}

func TestBadDataNodesAreAvoided(t *testing.T) {
	c := cluster(t)
	for name, fault := range map[string]Fault{"lost": {Refuse: true}, "silent": {Silent: true}, "cutting": {CutAfter: 20_000}} {
		t.Run(name, func(t *testing.T) {
			_, members, mounts := mountBoth(t, c, "--timeout=20s")
			wantBytesOnAll(t, mounts, members[0])
			defer Inject(c.DataNodes, Fault{})
			Inject(c.DataNodes[:2], fault)
			wantBytesOnAll(t, mounts, members[2])
		})
	}
}

func TestExpiredBlockTokens(t *testing.T) {
	c := cluster(t)
	_, members, mounts := mountBoth(t, c)
	c.do(t, "block-token-lifetime", "1000")
	defer c.do(t, "block-token-lifetime", "36000000")
	wantBytesOnAll(t, mounts, members[0])
	time.Sleep(1200 * time.Millisecond)
	wantBytesOnAll(t, mounts, members[4])
}

func TestOutagesGiveEIOAndAreForgotten(t *testing.T) {
	c := cluster(t)
	for name, outage := range map[string]struct {
		proxies []*Proxy
		fault   Fault
	}{
		"no NameNode": {c.NameNodes, Fault{Refuse: true}}, "silent NameNodes": {c.NameNodes, Fault{Silent: true}},
		"no DataNode": {c.DataNodes, Fault{Refuse: true}}, "silent DataNodes": {c.DataNodes, Fault{Silent: true}},
		"cut streams": {c.DataNodes, Fault{CutAfter: 700}},
	} {
		t.Run(name, func(t *testing.T) {
			archive, members, mounts := mountBoth(t, c, "--timeout=2s")
			wantBytesOnAll(t, mounts, members[0])
			Inject(outage.proxies, outage.fault)
			for _, mnt := range mounts {
				Mentions(t, Sh(t, `df "$1"; ls -l "$1"`, mnt).OK(), " 7\n")
				wantEIO(t, mnt, members[4])
			}
			Mentions(t, Log(t), "/4: read hdfs://Cluster5"+archive+"/part-0: gave up after", "/4: read webhdfs://")
			Inject(outage.proxies, Fault{})
			time.Sleep(250 * time.Millisecond) // past the kernel's own second try
			wantBytesOnAll(t, mounts, members[4])
		})
	}
}

// The library hands over unchecked bytes when a stream breaks in mid-packet.
func TestDamageInTransitIsNeverServed(t *testing.T) {
	c := cluster(t)
	for _, fault := range []Fault{{FlipAt: 2000}, {FlipAt: 2000, CutAfter: 3000}} {
		_, members, mounts := mountBoth(t, c, "--timeout=2s")
		Inject(c.DataNodes, fault)
		r := Cmd(t, "cat", mounts[0]+"/4").Result()
		if !strings.HasPrefix(string(members[4].Data), r.Stdout) || r.Code == 0 && len(r.Stdout) != len(members[4].Data) {
			t.Errorf("%+v: wrong bytes", fault)
		}
		Inject(c.DataNodes, Fault{})
	}
}

func TestPartReplacedUnderTheMount(t *testing.T) {
	c := cluster(t)
	archive, members, mounts := mountBoth(t, c)
	wantBytesOnAll(t, mounts, members[0])
	other := TempDir(t) + "/part-0"
	Put(t, other, Pattern(99, len(members)*len(members[0].Data)))
	c.do(t, "fs", "-put", "-f", other, archive)
	for _, mnt := range mounts {
		wantEIO(t, mnt, members[4])
	}
	Mentions(t, Log(t), "replaced or changed")
	c.do(t, "fs", "-rm", "-r", archive)
	for _, mnt := range mounts {
		wantEIO(t, mnt, members[6])
	}
}
