package decode

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// These write JSON as Jackson does, which encoding/json does not quite.

func appendJSONFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(appendFloat(append(dst, '"'), f, bits), '"')
	}
	return appendFloat(dst, f, bits)
}

func appendJSONString(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		text = appendText(nil, text)
	}
	dst = append(dst, '"')
	for _, r := range string(text) {
		dst = appendJSONRune(dst, r)
	}
	return append(dst, '"')
}

func appendJSONBytes(dst, data []byte) []byte {
	dst = append(dst, '"')
	for _, c := range data {
		dst = appendJSONRune(dst, rune(c))
	}
	return append(dst, '"')
}

func appendJSONRune(dst []byte, r rune) []byte {
	switch {
	case r == '"' || r == '\\':
		return append(dst, '\\', byte(r))
	case r > 0xffff:
		high, low := utf16.EncodeRune(r)
		return fmt.Appendf(dst, `\u%04X\u%04X`, high, low)
	case r >= ' ':
		return utf8.AppendRune(dst, r)
	}
	if i := strings.IndexRune("\b\t\n\f\r", r); i >= 0 {
		return append(dst, '\\', "btnfr"[i])
	}
	return fmt.Appendf(dst, `\u%04X`, r)
}
