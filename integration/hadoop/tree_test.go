package hadoop

import (
	"path"
	"testing"

	. "github.com/harmount/harmount/integration/harness"
)

func TestTrees(t *testing.T) {
	c := cluster(t)
	eachScheme(t, func(t *testing.T, root string) {
		warehouse := func() Warehouse {
			dir := c.newDir(t)
			remove := func(name string) { c.do(t, "fs", "-rm", "-r", "-f", dir+"/"+name) }
			return Warehouse{Source: root + dir, Remove: remove, Upload: func(local, name string) {
				remove(name)
				c.do(t, "fs", "-mkdir", "-p", path.Dir(dir+"/"+name))
				c.do(t, "fs", "-put", "-d", "-t", "8", local, dir+"/"+name)
			}}
		}
		t.Run("view", func(t *testing.T) { warehouse().TestTreeView(t) })
		t.Run("alive", func(t *testing.T) { warehouse().TestTreeIsAlive(t) })
		t.Run("many", func(t *testing.T) { warehouse().TestTreeOfManyArchives(t, 80) })
	})
}
