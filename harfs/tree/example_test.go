package tree_test

import (
	"fmt"
	"io/fs"
	"log"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/tree"
	"github.com/harmount/harmount/harfs/view"
)

func ExampleOpen() {
	warehouse, err := tree.Open("../../examples", harfs.Options{}, tree.DefaultIndexBudget)
	if err != nil {
		log.Fatal(err)
	}
	defer warehouse.Close()

	fmt.Println(fs.Glob(view.FS{View: warehouse}, "*.har/198[56]/07.csv"))
	// Output: [weather.har/1985/07.csv weather.har/1986/07.csv] <nil>
}
