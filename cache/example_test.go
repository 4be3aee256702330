package cache_test

import (
	"fmt"
	"time"

	"github.com/harmount/harmount/cache"
)

func Example() {
	const remote = "first member, second member"
	c := cache.New(cache.MinSize, time.Second)
	file := c.NewFile(int64(len(remote)), func(p []byte, off int64) error {
		fmt.Println("fetching", copy(p, remote[off:]), "bytes")
		return nil
	})

	word := make([]byte, 6)
	for _, off := range []int64{6, 14} {
		err := file.Fill(word, off)
		fmt.Println(string(word), err)
	}
	// Output:
	// fetching 27 bytes
	// member <nil>
	// second <nil>
}
