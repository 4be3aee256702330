package decode

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"
)

// appendFloat writes as Java 19 and later do.
func appendFloat(dst []byte, f float64, bits int) []byte {
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f == 0, magnitude >= 1e-3 && magnitude < 1e7:
		start := len(dst)
		if dst = strconv.AppendFloat(dst, f, 'f', -1, bits); bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	var scratch [32]byte
	text := strconv.AppendFloat(scratch[:0], f, 'E', -1, bits)
	if bytes.IndexByte(text, '.') < 0 { // Java shows two digits, and so takes the closest two
		text = strconv.AppendFloat(scratch[:0], f, 'E', 1, bits)
	}
	digits, exponent, _ := bytes.Cut(text, []byte("E"))
	power, _ := strconv.Atoi(string(exponent))
	return strconv.AppendInt(append(append(dst, digits...), 'E'), int64(power), 10)
}

// appendText writes U+FFFD for bad UTF-8, as many times as Java does.
func appendText(dst, text []byte) []byte {
	if utf8.Valid(text) {
		return append(dst, text...)
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			size = malformedLength(text)
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

// malformedLength takes the longest start of a sequence as one fault, and also a whole surrogate.
func malformedLength(text []byte) int {
	if text[0] == 0xed {
		n := 1
		for n < min(3, len(text)) && !utf8.RuneStart(text[n]) {
			n++
		}
		return n
	}
	n := 1
	for n < len(text) && !utf8.FullRune(text[:n+1]) {
		n++
	}
	return n
}
