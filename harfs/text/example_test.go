package text_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/text"
	"github.com/harmount/harmount/harfs/view"
)

func ExampleNew() {
	archive, err := harfs.Open("../../examples/weather.har")
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()

	pairs, err := view.FS{View: text.New(archive.View, 64<<20)}.ReadFile("temperatures.seq")
	fmt.Println(strings.Fields(string(pairs))[0], err)
	// Output: 1985 <nil>
}
