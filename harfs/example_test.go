package harfs_test

import (
	"fmt"
	"io"
	"io/fs"
	"log"

	"github.com/harmount/harmount/harfs"
)

func ExampleOpen() {
	archive, err := harfs.Open("../testdata/hadoop/basic.har/dir1")
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()

	err = fs.WalkDir(archive, "nested", func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			fmt.Println(entry.Type(), path)
		}
		return err
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// d--------- nested
	// d--------- nested/deeper
	// ---------- nested/deeper/leaf.txt
	// ---------- nested/private.txt
}

func ExampleArchive_readAt() {
	archive, err := harfs.Open("../testdata/hadoop/basic.har")
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()

	file, err := archive.Open("dir1/hello.txt")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer file.Close()
	word := make([]byte, 5)
	_, err = file.(io.ReaderAt).ReadAt(word, 0)
	fmt.Printf("%s %v\n", word, err)
	// Output: Hello <nil>
}
