package view_test

import (
	"fmt"
	"log"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/view"
)

func ExampleMatch() {
	archive, err := harfs.Open("../../examples/weather.har")
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()

	entries, err := view.Match([]string{"1987/{01,07}.csv"}, archive.View)
	for _, entry := range entries {
		fmt.Println(entry.Path, "lies in", entry.Part)
	}
	fmt.Println(err)
	// Output:
	// 1987/01.csv lies in part-0
	// 1987/07.csv lies in part-0
	// <nil>
}
