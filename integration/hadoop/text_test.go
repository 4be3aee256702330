package hadoop

import (
	"testing"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

func TestTextIsHadoops(t *testing.T) {
	c := cluster(t)
	dir, remote := TempDir(t), "hdfs://"+c.newDir(t)+"/a.har"
	Sh(t, `mkdir s; "$1" Samples odd "$PWD/s" 20000; "$1" Samples pairs "$PWD/s" 150000; har create "$2" s
		"$1" fs -text "file://$PWD/s/*" >want; har cat --text "$2" '[^.]*' | diff -a - want | head`, Hadoop(), remote).In(dir).OK()
	Sh(t, `cat "$1"/* | cmp - want`, Mount(t, "--text", "--cache-size=2MiB", remote)).In(dir).OK()
}
