package decode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"
	"sync"
)

const (
	syncSize   = 16
	syncEscape = -1

	// Compressed values this small repeat a lot, and cost far more to inflate than to look up.
	maxRememberedSize   = 48
	maxRememberedValues = 1 << 14
)

type sequenceFile struct {
	in         *input
	out        *output
	key, value writable
	codec      *codec
	sync       []byte

	field      input
	scratch    []byte
	remembered map[string]string
}

func decodeSequenceFile(m Member, mark int64, out *output) error {
	s := &sequenceFile{in: newInput(m, 0, m.Size), out: out, remembered: map[string]string{}}
	hasBlocks := s.readHeader()
	if mark > 0 && s.in.err == nil {
		s.in.seek(mark)
	}
	if hasBlocks {
		s.decodeBlocks()
	} else {
		s.decodeRecords()
	}
	return s.in.verdict()
}

func (s *sequenceFile) readHeader() (hasBlocks bool) {
	in := s.in
	version := in.unsigned(4) & 0xff
	if version != 5 && version != 6 {
		in.failf("SequenceFile version %d, where only 5 and 6 can be read", version)
	}
	s.key, s.value = readClass(in, writables, writablePackage), readClass(in, writables, writablePackage)
	isCompressed := in.int8() != 0
	if hasBlocks = in.int8() != 0; isCompressed {
		s.codec = readClass(in, codecByClass, writablePackage+"compress.")
	} else if hasBlocks {
		in.failf("it has blocks but no codec")
	}
	if version == 6 {
		for texts := 2 * in.int32(); texts > 0 && in.err == nil; texts-- { // metadata, which is not shown
			in.take(in.vint())
		}
	}
	s.sync = bytes.Clone(in.take(syncSize))
	return hasBlocks
}

func readClass[T any](in *input, known map[string]T, prefix string) T {
	name := string(in.take(in.vint()))
	short, hasPrefix := strings.CutPrefix(name, prefix)
	class, isKnown := known[short]
	if !hasPrefix || !isKnown {
		in.failf("only Java can read the class %.200s", name)
	}
	return class
}

func (s *sequenceFile) checkSync() {
	if !bytes.Equal(s.in.take(syncSize), s.sync) {
		s.in.failf("a sync mark is wrong")
	}
}

func (s *sequenceFile) decodeRecords() {
	in := s.in
	for in.more() {
		size := in.int32()
		if size == syncEscape {
			s.checkSync()
			continue
		}
		if size < 0 {
			in.failf("a record of %d bytes", size)
		}
		record := in.take(4 + size)
		if in.err != nil {
			return
		}
		keySize := int64(binary.BigEndian.Uint32(record))
		if keySize > size {
			in.failf("a key of %d bytes in a record of %d", keySize, size)
			return
		}
		s.print(s.key, record[4:4+keySize], '\t')
		if s.codec == nil {
			s.print(s.value, record[4+keySize:], '\n')
		} else {
			s.printCompressedValue(record[4+keySize:])
		}
		if len(s.out.text) >= PieceSize && in.err == nil {
			in.fail(s.out.pause(in.offset()))
		}
	}
}

func (s *sequenceFile) print(w writable, data []byte, separator byte) {
	s.field.over(data)
	s.out.text = append(w(s.out.text, &s.field), separator)
	if s.field.err != nil || len(s.field.unread) > 0 {
		s.in.failf("a key or a value of %d bytes does not fit its class", len(data))
	}
}

func (s *sequenceFile) printCompressedValue(stored []byte) {
	if text, known := s.remembered[string(stored[:min(len(stored), maxRememberedSize+1)])]; known {
		s.out.text = append(s.out.text, text...)
		return
	}
	var err error
	s.scratch, err = s.codec.decompress(s.scratch, stored)
	s.in.fail(err)
	start := len(s.out.text)
	s.print(s.value, s.scratch, '\n')
	if text := s.out.text[start:]; max(len(stored), len(text)) <= maxRememberedSize && len(s.remembered) < maxRememberedValues {
		s.remembered[string(stored)] = string(text)
	}
}

func (s *sequenceFile) decodeBlocks() {
	in := s.in
	var stored, buffers [4][]byte
	var sections [4]input
	keySizes, keys, valueSizes, values := &sections[0], &sections[1], &sections[2], &sections[3]
	for in.more() {
		if in.int32() != syncEscape {
			in.failf("a block has no sync mark")
		}
		if s.checkSync(); in.err != nil {
			return
		}
		count := in.vint()
		var decompressing sync.WaitGroup
		var faults [len(sections)]error
		for i := range sections {
			if stored[i] = append(stored[i][:0], in.take(in.vint())...); in.err == nil {
				decompressing.Go(func() {
					buffers[i], faults[i] = s.codec.decompress(buffers[i], stored[i])
					sections[i].over(buffers[i])
				})
			}
		}
		decompressing.Wait()
		in.fail(cmp.Or(faults[:]...))
		for ; count > 0 && in.err == nil; count-- {
			s.print(s.key, keys.take(keySizes.vint()), '\t')
			s.print(s.value, values.take(valueSizes.vint()), '\n')
			if keySizes.err != nil || keys.err != nil || valueSizes.err != nil || values.err != nil {
				in.failf("a block holds fewer records than it says")
			} else if len(s.out.text) >= PieceSize && in.err == nil {
				in.fail(s.out.pause(NoResume))
			}
		}
		if keySizes.more() || keys.more() || valueSizes.more() || values.more() {
			in.failf("a block holds more records than it says")
		}
		if in.err == nil {
			in.fail(s.out.pause(in.offset()))
		}
	}
}
