// Package printable keeps untrusted names from acting on a terminal or forging
// lines in a log.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// String writes control characters and invalid bytes as Go escapes.
func String(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return b.String()
}
