package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
)

const avroMagic = "Obj\x01"

var avroCodecs = map[string]func(dst, src []byte) ([]byte, error){
	"":          uncompressed,
	"null":      uncompressed,
	"deflate":   flateCodec.decompress,
	"bzip2":     bzip2Codec.decompress,
	"zstandard": zstdCodec.decompress,
	"snappy": func(dst, src []byte) ([]byte, error) {
		end := max(0, len(src)-crc32.Size)
		dst, err := unsnappy(dst[:0], src[:end], MaxBlockSize)
		if err == nil && crc32.ChecksumIEEE(dst) != binary.BigEndian.Uint32(src[end:]) {
			err = errors.New("a block's checksum is wrong")
		}
		return dst, err
	},
}

func uncompressed(dst, src []byte) ([]byte, error) { return append(dst[:0], src...), nil }

func decodeAvro(m Member, mark int64, out *output) error {
	in := newInput(m, int64(len(avroMagic)), m.Size)
	header := map[string]string{}
	in.eachAvroItem(func(int64) {
		key := string(in.take(in.zigzag()))
		if value := in.take(in.zigzag()); key == "avro.schema" || key == "avro.codec" {
			header[key] = string(value)
		}
	})
	sync := bytes.Clone(in.take(syncSize))
	decompress := avroCodecs[header["avro.codec"]]
	if decompress == nil {
		in.failf("the Avro codec %.30q cannot be read", header["avro.codec"])
	}
	printDatum, err := compileSchema(header["avro.schema"])
	if in.fail(err); mark > 0 && in.err == nil {
		in.seek(mark)
	}

	var block []byte
	var data avroInput
	for in.more() {
		count := in.zigzag()
		if stored := in.take(in.zigzag()); in.err == nil {
			block, err = decompress(block, stored)
			in.fail(err)
		}
		if !bytes.Equal(in.take(syncSize), sync) || count < 0 || count > MaxBlockSize {
			in.failf("a block's count or sync mark is wrong")
		}
		for data.over(block); count > 0 && in.err == nil; count-- {
			out.text = append(printDatum(out.text, &data), '\n')
			if in.fail(data.err); in.err == nil {
				in.fail(out.pause(NoResume))
			}
		}
		if data.expectEnd("a block's records"); in.err == nil {
			in.fail(data.err)
		}
		if in.err == nil {
			in.fail(out.pause(in.offset()))
		}
	}
	return in.verdict()
}

func (in *input) zigzag() int64 {
	n, err := binary.ReadVarint(in)
	in.fail(err)
	return n
}

// eachAvroItem goes through an array or a map. It tells item how many its run has.
func (in *input) eachAvroItem(item func(runLength int64)) {
	for count := in.zigzag(); count != 0 && in.err == nil; count = in.zigzag() {
		if count < 0 {
			count = -count
			in.zigzag() // the run's size in bytes
		}
		for i := int64(0); i < count && in.err == nil; i++ {
			item(count)
		}
	}
}
