package decode

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

var errNotLogs = errors.New("a TFile, but not of YARN's logs")

// detectLogs leaves a TFile of anything else as it is.
func detectLogs(m Member) (Format, error) {
	err := Format(decodeLogs).Run(m, 0, func([]byte, int64) bool { return false })
	if errors.Is(err, errNotLogs) {
		return nil, nil
	}
	if _, isCorrupt := errors.AsType[*CorruptError](err); err != nil && !isCorrupt {
		return nil, err
	}
	return decodeLogs, nil
}

// decodeLogs takes a block's number for its mark.
func decodeLogs(m Member, mark int64, out *output) error {
	in := newInput(m, 0, m.Size)
	blocks := readBlockIndex(m, in)
	if len(blocks) == 0 {
		in.fail(errNotLogs)
	}
	for i := mark; i < int64(len(blocks)) && in.err == nil; i++ {
		blocks[i].read(m, in, func(r *bufio.Reader) error { return printLogs(m, r, out, i == 0) })
		if in.err == nil {
			in.fail(out.pause(i + 1))
		}
	}
	return in.verdict()
}

func printLogs(m Member, r *bufio.Reader, out *output, isFirst bool) error {
	t := tfileReader{Reader: r}
	for ; ; isFirst = false {
		if _, err := r.Peek(1); err == io.EOF {
			return nil
		}
		key := t.string()
		value := bufio.NewReader(&chunks{t: &t, hasMore: true})
		name := key[min(2, len(key)):] // past the length that writeUTF puts first
		switch {
		case t.err != nil:
			return t.err
		case isFirst && name != "VERSION":
			return errNotLogs
		case name == "VERSION" || name == "APPLICATION_ACL" || name == "APPLICATION_OWNER":
			_, t.err = io.Copy(io.Discard, value)
		default:
			t.err = printContainer(m, name, value, out)
		}
		if t.err != nil {
			return t.err
		}
	}
}

func printContainer(m Member, container string, value *bufio.Reader, out *output) error {
	for {
		if _, err := value.Peek(1); err == io.EOF {
			return nil
		}
		name, nameErr := readUTF(value)
		length, err := readUTF(value)
		if err = cmp.Or(nameErr, err); err != nil {
			return err
		}
		size, err := strconv.ParseInt(length, 10, 64)
		if err != nil || size < 0 {
			return fmt.Errorf("the log %.100q has the length %.30q", name, length)
		}
		heading, ending := "Container: "+container+" on "+m.Name, "End of LogType:"+name
		out.text = fmt.Appendf(out.text, "%s\nLogAggregationType: AGGREGATED\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%s\nLogContents:\n",
			heading, strings.Repeat("=", javaLength(heading)), name, m.ModTime.Local().Format("Mon Jan 02 15:04:05 -0700 2006"), length)
		if copied, err := out.copyFrom(io.LimitReader(value, size)); err != nil || copied < size {
			return cmp.Or(err, errCut)
		}
		out.text = fmt.Appendf(out.text, "\n%s\n%s\n\n", ending, strings.Repeat("*", javaLength(ending)+50))
	}
}

func javaLength(s string) (units int) {
	for _, r := range s {
		if units++; r > 0xffff {
			units++
		}
	}
	return units
}

func readUTF(r io.Reader) (string, error) {
	var size uint16
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return "", err
	}
	text := make([]byte, size)
	_, err := io.ReadFull(r, text)
	return string(text), err
}
