package printable

import "testing"

func TestString(t *testing.T) {
	for in, want := range map[string]string{
		`plain "ü" 日本 \`: `plain "ü" 日本 \`,
		"a\nb\x1b[2J":    `a\nb\x1b[2J`,
		"caf\xe9":        `caf\xe9`,
		"\u009b\u202e":   `\u009b\u202e`,
	} {
		if got := String(in); got != want {
			t.Errorf("String(%q) = %s, want %s", in, got, want)
		}
	}
}
