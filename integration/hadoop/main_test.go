// Package hadoop tests the built commands and the stores against real Hadoop.
package hadoop

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

var schemes = []string{"hdfs", "webhdfs"}

// The shared cluster has two NameNodes, three DataNodes, and blocks of 1 MiB.
var shared = sync.OnceValues(func() (*testCluster, error) {
	dir := filepath.Join(Work, "cluster")
	Must(0, os.Mkdir(dir, 0o755))
	c, err := StartCluster(dir, Site{
		"test.namenodes": "2", "test.datanodes": "3", "test.datanode.hostname": ProxiedHost,
		"dfs.replication": "3", "dfs.blocksize": "1048576", "dfs.block.access.token.enable": "true", "dfs.ls.limit": "7",
		"dfs.namenode.safemode.extension": "0",
	})
	if err != nil {
		return nil, err
	}
	site, err := c.AddProxies()
	return &testCluster{Cluster: c, site: site}, errors.Join(err, site.Write(dir+"/client"))
})

type testCluster struct {
	*Cluster
	site Site
}

func needJava(t *testing.T) {
	_, err := exec.LookPath("java")
	Need(t, err == nil, "Java")
}

// cluster points the test's commands at the shared cluster, and heals it afterwards.
func cluster(t *testing.T) *testCluster {
	t.Helper()
	needJava(t)
	c, err := shared()
	Check(t, err)
	t.Setenv("HADOOP_CONF_DIR", c.Dir+"/client")
	t.Cleanup(func() { Inject(c.Proxies(), Fault{}) })
	return c
}

func (c *testCluster) do(t *testing.T, words ...string) { t.Helper(); Check(t, c.Do(words...)) }

// restartNameNode returns once the first NameNode is active again.
func (c *testCluster) restartNameNode() error {
	if err := c.Do("restart-namenode", "0"); err != nil {
		return err
	}
	var err error
	for range 300 { // it refuses while it is in safe mode
		if err = c.Do("active", "0"); err == nil {
			break
		}
		time.Sleep(200 * time.Millisecond)
	}
	return errors.Join(err, c.Do("await-datanodes"))
}

var directories atomic.Int32

func (c *testCluster) newDir(t *testing.T) string {
	dir := fmt.Sprint("/t", directories.Add(1))
	c.do(t, "fs", "-mkdir", dir)
	return dir
}

// put uploads with Hadoop's own client, and returns the path on HDFS.
func (c *testCluster) put(t *testing.T, local string) string {
	t.Helper()
	dir := c.newDir(t)
	c.do(t, "fs", "-put", "-d", local, dir)
	return dir + "/" + filepath.Base(local)
}

func withSite(t *testing.T, site Site) string {
	dir := TempDir(t)
	Check(t, site.Write(dir))
	return "HADOOP_CONF_DIR=" + dir
}

func eachScheme(t *testing.T, test func(t *testing.T, root string)) {
	for _, scheme := range schemes {
		t.Run(scheme, func(t *testing.T) { test(t, scheme+"://Cluster5") })
	}
}

// Each member spans blocks, and lies too far from the others to be read ahead
// with them when the cache is small.
func spacedMembers() (members []Member) {
	for i := range 8 {
		members = append(members, File(fmt.Sprint(i), string(Pattern(uint64(i), 1<<20+200_000))))
	}
	return members
}

const smallCache = "--cache-size=1MiB"

func wantBytes(t *testing.T, mnt string, m Member) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(mnt, m.Path))
	if err != nil || string(data) != string(m.Data) {
		t.Fatalf("%s: %d bytes, which are not its own: %v\n%s", m.Path, len(data), err, Log(t))
	}
}

func wantEIO(t *testing.T, mnt string, m Member) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(mnt, m.Path))
	if !errors.Is(err, syscall.EIO) || string(data) != string(m.Data[:len(data)]) {
		t.Fatalf("%s: want only its own bytes and then EIO, got %d bytes and %v", m.Path, len(data), err)
	}
}
