package index_test

import (
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/harmount/harmount/index"
)

func ExampleLoad() {
	const lines = "/ dir none 0 0 notes \n/notes file part-0 4096 12 \n"
	master, err := index.ReadMaster(strings.NewReader(fmt.Sprintf("1 \n0 2147483647 0 %d \n", len(lines))))
	if err != nil {
		log.Fatal(err)
	}
	x, err := index.Load(master, io.NewSectionReader(strings.NewReader(lines), 0, int64(len(lines))), "unnamed")
	if err != nil {
		log.Fatal(err)
	}
	if id, found := x.Resolve("notes"); found {
		node := x.Node(id)
		fmt.Println(node.Size, "bytes at", node.Offset, "in", x.Parts[node.Part].Name)
	}
	// Output: 12 bytes at 4096 in part-0
}
