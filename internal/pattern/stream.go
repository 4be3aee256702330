package pattern

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"unicode/utf8"
)

// A line that is too long for memory is read as a stream. RE2 cannot do that, so
// Go's own engine does, which has the same syntax but is ten times slower.
type streamEngines struct {
	line *regexp.Regexp
	// The first match in a line, and the next one. That is given the character
	// before its starting point too, since assertions look at it.
	first, next *regexp.Regexp
}

func (p *Pattern) compileForStreams() (e streamEngines, err error) {
	expression, anyCharacter, end := p.root.render(p.asksAboutWords), `(?s:.)`, ""
	if p.asksAboutWords {
		anyCharacter, end = markBefore+anyCharacter+markAfter, inStep
	}
	for engine, text := range map[**regexp.Regexp]string{
		&e.line: expression + end, &e.first: "(" + expression + ")" + end, &e.next: anyCharacter + "(" + expression + ")" + end,
	} {
		if *engine, err = regexp.Compile(text); err != nil {
			return e, errors.New("the pattern is too large for so long a line; use smaller counts")
		}
		(*engine).Longest()
	}
	return e, nil
}

// MatchesLongLine reports whether a line of any length, with no newline, matches.
func (p *Pattern) MatchesLongLine(line *io.SectionReader) (bool, error) {
	if len(p.finders) > 0 {
		if found, err := p.holdsLiteral(line); !found || p.isLiteral {
			return found, err
		}
	}
	engines, err := p.streamed()
	if err != nil {
		return false, err
	}
	input := p.newCharacterReader()
	input.reset(line, 0)
	matches := engines.line.MatchReader(input)
	return matches, input.err
}

func (p *Pattern) holdsLiteral(line *io.SectionReader) (bool, error) {
	const step = 1 << 20
	window := make([]byte, step+p.longestLiteral) // so that a literal across two steps is seen
	for off := int64(0); off < line.Size(); off += step {
		text := window[:min(int64(len(window)), line.Size()-off)]
		if n, err := line.ReadAt(text, off); n < len(text) {
			return false, err
		}
		if p.finders[0](text) >= 0 {
			return true, nil
		}
	}
	return false, nil
}

// MatchesInLongLine is Matcher.Matches for a line of any length.
func (p *Pattern) MatchesInLongLine(line *io.SectionReader, found func(start, end int64) error) error {
	engines, err := p.streamed()
	if err != nil {
		return err
	}
	input := p.newCharacterReader()
	for engine, from := engines.first, int64(0); ; engine = engines.next {
		input.reset(line, from)
		match := engine.FindReaderSubmatchIndex(input)
		if match == nil || input.err != nil {
			return input.err
		}
		start, end := from+input.inLine(match[2]), from+input.inLine(match[3])
		if start < end {
			if err := found(start, end); err != nil {
				return err
			}
			from, err = p.startOfLastCharacter(line, start, end)
		} else {
			from = end // so the next match starts at least one character further on
		}
		if err != nil || end == line.Size() {
			return err
		}
	}
}

func (p *Pattern) startOfLastCharacter(line io.ReaderAt, start, end int64) (int64, error) {
	if !p.isUTF8 {
		return end - 1, nil
	}
	tail := make([]byte, min(end-start, utf8.UTFMax))
	if n, err := line.ReadAt(tail, end-int64(len(tail))); n < len(tail) {
		return 0, err
	}
	_, size := utf8.DecodeLastRune(tail)
	return end - int64(size), nil
}

// A characterReader gives the engine the characters of the alphabet, with their
// marks if need be. Each mark claims the width of its character, so that
// positions in marked text are simply four times those in the line.
type characterReader struct {
	pattern *Pattern
	source  *bufio.Reader
	err     error

	marked [1 + marksPerCharacter]rune // the current character
	unread []rune                      // of those
	size   int
}

func (p *Pattern) newCharacterReader() *characterReader {
	return &characterReader{pattern: p, source: bufio.NewReader(nil)}
}

func (r *characterReader) reset(line *io.SectionReader, from int64) {
	r.source.Reset(io.NewSectionReader(line, from, line.Size()-from))
	r.unread = nil
}

func (r *characterReader) ReadRune() (c rune, size int, err error) {
	if len(r.unread) == 0 {
		c, r.size, err = r.readCharacter()
		if err != nil || !r.pattern.asksAboutWords {
			return c, r.size, err
		}
		mark := rune(r.pattern.marker().markFor(c))
		r.marked = [...]rune{mark, stepMark, c, mark}
		r.unread = r.marked[:]
	}
	c, r.unread = r.unread[0], r.unread[1:]
	return c, r.size, nil
}

func (r *characterReader) inLine(position int) int64 {
	if !r.pattern.asksAboutWords {
		return int64(position)
	}
	return int64(position / len(r.marked))
}

func (r *characterReader) readCharacter() (c rune, size int, err error) {
	head, err := r.source.Peek(utf8.UTFMax)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	if len(head) == 0 || r.err != nil {
		return 0, 0, io.EOF
	}
	c, size = r.pattern.next(head)
	_, _ = r.source.Discard(size) // it has just been peeked
	return c, size, nil
}
