package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/harmount/harmount/integration/harness"
	. "github.com/harmount/harmount/internal/hartest"
)

// Each console block of the README and the docs is a transcript, and must be a true one.
func TestRootReadmeTranscripts(t *testing.T) {
	pages := Sh(t, "cat README.md docs/*.md").In(Repository()).OK()
	blocks := regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(pages, -1)
	if len(blocks) == 0 {
		t.Fatal("the README has no transcript")
	}
	dir := filepath.Dir(MountPoint(t))
	Check(t, os.Symlink(Work+"/bin", dir+"/bin"))
	Check(t, os.CopyFS(dir+"/examples", os.DirFS(Repository()+"/examples")))
	for _, block := range blocks {
		var script, want string
		for line := range strings.Lines(block[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				script += command
			} else {
				want += line
			}
		}
		Equal(t, script, Cmd(t, "bash", "-ec", script).In(dir).OK(), want)
	}
}
