package hadoop_test

import (
	"fmt"
	"log"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/store/hadoop"
)

func ExampleClient() {
	options := harfs.Options{Remote: &hadoop.Client{Keytab: "/etc/archive.keytab"}}
	archive, err := options.Open("hdfs:///archive/2024.har")
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()
	fmt.Println(archive.Info().Files)
}
