package sidecrc_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/harmount/harmount/internal/hartest"
	"github.com/harmount/harmount/internal/sidecrc"
)

func TestWriterReproducesHadoop(t *testing.T) {
	for _, archive := range Fixtures(t, "../../testdata") {
		var side bytes.Buffer
		w := sidecrc.NewWriter(&side)
		for piece := range slices.Chunk(Must(os.ReadFile(filepath.Join(archive, "part-0"))), 777) {
			Must(w.Write(piece))
		}
		Check(t, w.Flush())
		Equal(t, archive, side.String(), string(Must(os.ReadFile(filepath.Join(archive, ".part-0.crc")))))
	}
}
