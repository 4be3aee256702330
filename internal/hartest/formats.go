package hartest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
)

// Gzip compresses text.
func Gzip(text string) string {
	var b bytes.Buffer
	w := Must(gzip.NewWriterLevel(&b, gzip.BestSpeed))
	Must(w.Write([]byte(text)))
	Must(0, w.Close())
	return b.String()
}

// SequenceFile returns an uncompressed one that counts from 0, with each number as key and as value.
func SequenceFile(records int) string {
	const class = "\x20org.apache.hadoop.io.IntWritable"
	data := []byte("SEQ\x06" + class + class + "\x00\x00\x00\x00\x00\x000123456789abcdef")
	for i := range uint32(records) {
		for _, n := range []uint32{8, 4, i, i} {
			data = binary.BigEndian.AppendUint32(data, n)
		}
	}
	return string(data)
}
