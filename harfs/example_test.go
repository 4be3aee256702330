package harfs_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"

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

func ExampleCreate() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	source, _ := harfs.Options{}.Locate("../docs")
	target, _ := harfs.Options{}.Locate(dir + "/docs.har")

	ctx := context.Background()
	if err := harfs.Create(ctx, target, source, harfs.CreateOptions{}); err != nil {
		fmt.Println(err)
		return
	}
	archive, err := harfs.Options{}.OpenAt(target)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer archive.Close()
	fmt.Println("verify:", archive.Verify(ctx, harfs.VerifyOptions{Against: &source}))
	fmt.Println("extract:", archive.Extract(ctx, dir+"/copy", harfs.ExtractOptions{}))
	// Output:
	// verify: <nil>
	// extract: <nil>
}
