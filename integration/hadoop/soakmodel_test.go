package hadoop

import (
	"fmt"
	"strings"
	"sync"

	. "github.com/harmount/harmount/internal/hartest"
)

// A generation is one version of the soaked archive. All have the same names and
// offsets, as near as compression allows, so that only the bytes can give a mixture away.
type generation struct {
	stored     []Member
	raw, texts map[string][]byte // what a mount shows without and with --text
}

const soakDirs, soakFilesEach = 4, 100

var generations = sync.OnceValue(func() []generation {
	all := make([]generation, 3)
	for i := range all {
		g := generation{raw: map[string][]byte{}, texts: map[string][]byte{}}
		add := func(name, stored, text string) {
			g.stored = append(g.stored, File(name, stored).InPart(len(g.stored)%2))
			g.raw[name], g.texts[strings.TrimSuffix(name, ".gz")] = []byte(stored), []byte(text)
		}
		content := func(size int) string { return fmt.Sprintf("%x", Pattern(uint64(i<<20+len(g.stored)), size/2)) }
		for n := range soakDirs * soakFilesEach {
			name, text := fmt.Sprintf("%d/%03d", n%soakDirs, n), content(100+n*n%9000)
			if n%5 == 0 {
				add(name+".gz", Gzip(text), text)
			} else {
				add(name, text, text)
			}
		}
		plain, packed := content(5<<20), content(3<<20+2)
		add("large/plain", plain, plain)
		add("large/packed.gz", Gzip(packed), packed)
		var pairs strings.Builder
		for n := range 100_000 {
			fmt.Fprintf(&pairs, "%d\t%[1]d\n", n)
		}
		add("large/pairs", SequenceFile(100_000), pairs.String())
		all[i] = g
	}
	return all
})
