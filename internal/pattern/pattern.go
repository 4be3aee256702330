// Package pattern finds the lines that patterns in GNU grep's syntax match. It
// translates them for RE2, and skips ahead with a search for their literal parts.
//
// A text is lines that each end in a newline, and has no NUL.
package pattern

import (
	"bytes"
	"fmt"
	"iter"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/coregx/coregex/simd"
	"github.com/wasilibs/go-re2"
	"github.com/wasilibs/go-re2/experimental"
)

// Syntax is one of grep's three.
type Syntax int

// The syntaxes of grep, grep -E and grep -F.
const (
	Basic Syntax = iota
	Extended
	Fixed
)

// Options say what patterns mean.
type Options struct {
	Syntax     Syntax
	IgnoreCase bool
	// Words lets a match count only if no word character is next to it.
	Words bool
	// UTF8 is for a locale whose characters are UTF-8. Otherwise each byte is one.
	UTF8 bool
}

// A Pattern is any of several patterns. It is safe for concurrent use.
type Pattern struct {
	alphabet
	root *node

	// Each of these finds literals that a matching line must have, the best first.
	// If the first are the whole pattern, the engine is not asked.
	finders        []finder
	isLiteral      bool
	longestLiteral int
	// runSize is how many bytes of lines the engine is shown at once.
	runSize int

	asksAboutWords bool
	marker         func() *marker
	engines        sync.Pool
	streamed       func() (streamEngines, error)
}

// engines are one goroutine's, as RE2 takes a lock for each match.
type engines struct {
	plain *re2.Regexp
	// For marked text: to select a line, and to find the matches in it.
	marked, markedParts *re2.Regexp
	buffer              []byte
}

// Compile parses the patterns. As in grep, a newline in one separates two.
func Compile(patterns []string, options Options) (*Pattern, error) {
	root := &node{kind: choice}
	for text := range strings.SplitSeq(strings.Join(patterns, "\n"), "\n") {
		parsed, err := parse(text, options)
		if err != nil {
			return nil, fmt.Errorf("the pattern '%.100s': %w", text, err)
		}
		root.parts = append(root.parts, parsed)
	}
	if options.Words {
		root = &node{kind: sequence, parts: []*node{{kind: noWordBefore}, root, {kind: noWordAfter}}}
	}
	p := &Pattern{alphabet: alphabet{options.UTF8}, root: root}
	p.asksAboutWords, p.marker = root.asksAboutWords(), sync.OnceValue(p.newMarker)
	p.chooseLiterals()
	p.streamed = sync.OnceValues(p.compileForStreams)

	// RE2 would write its complaint to standard error, so Go's parser, which has the same limits, goes first.
	var first *engines
	_, err := syntax.Parse(root.render(false), syntax.Perl)
	if err == nil {
		first, err = p.newEngines()
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern is too large: counts within counts may multiply to %d; use smaller ones", MaxCount)
	}
	p.engines.Put(first)
	p.engines.New = func() any {
		more, _ := p.newEngines() // it has compiled once
		return more
	}
	return p, nil
}

func (p *Pattern) chooseLiterals() {
	whole := p.spellings(p.root, maxLiterals)
	p.isLiteral = whole.worth() > 0 && !p.root.hasAssertions()
	found := []literals{whole}
	if !p.isLiteral {
		found = p.allRequired(p.root)
	}
	// A call of the engine costs about as much as a line does. So it is shown many, unless one is a likely match.
	p.runSize = 4 << 10
	if len(found) == 0 {
		return
	}
	p.finders, p.longestLiteral = []finder{found[0].finder()}, found[0].longest()
	for _, more := range found[1:min(len(found), maxFinders)] {
		if more.shortest() > 1 {
			p.finders = append(p.finders, more.finder())
		}
	}
	if p.isLiteral || found[0].shortest() >= minLiteralLength {
		p.runSize = 0
	}
}

func (p *Pattern) compile(expression string) (compiled *re2.Regexp, err error) {
	if p.isUTF8 {
		compiled, err = re2.Compile(expression)
	} else {
		compiled, err = experimental.CompileLatin1(expression)
	}
	if err == nil {
		compiled.Longest()
	}
	return compiled, err
}

func (p *Pattern) newEngines() (e *engines, err error) {
	e = new(engines)
	e.plain, err = p.compile(p.root.render(false))
	if err == nil && p.asksAboutWords {
		e.marked, err = p.compile(p.root.render(true) + inStep)
	}
	if err == nil && (p.asksAboutWords || !p.isUTF8) {
		e.markedParts, err = p.compile(p.root.render(true))
	}
	return e, err
}

// A Matcher uses a Pattern on one goroutine.
type Matcher struct {
	*Pattern
	own *engines
}

// Matcher returns a Matcher, which should be released after use.
func (p *Pattern) Matcher() Matcher { return Matcher{p, p.engines.Get().(*engines)} }

// Release ends the use of the Matcher.
func (m Matcher) Release() { m.engines.Put(m.own) }

// Lines yields the start and the end, after its newline, of each line in text that matches.
func (m Matcher) Lines(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start < len(text); {
			if start = m.nextCandidate(text, start); start < 0 {
				return
			}
			runEnd := endOfLine(text, min(start+m.runSize, len(text)-1))
			if m.runSize > 0 && !m.own.plain.Match(text[start:runEnd-1]) {
				start = runEnd
			}
			for start < runEnd {
				end := endOfLine(text, start)
				if m.matches(text[start:end-1]) && !yield(start, end) {
					return
				}
				start = end
			}
		}
	}
}

// nextCandidate returns the start of the next line that has all the literals, or -1.
// The finders take turns, each from where the last one stopped, so the rarest sets the pace.
func (p *Pattern) nextCandidate(text []byte, start int) int {
	for turn, agreed := 0, 0; agreed < len(p.finders); turn, agreed = (turn+1)%len(p.finders), agreed+1 {
		found := p.finders[turn](text[start:])
		if found < 0 {
			return -1
		}
		if skipped := bytes.LastIndexByte(text[start:start+found], '\n') + 1; skipped > 0 {
			start, agreed = start+skipped, 0
		}
	}
	return start
}

func endOfLine(text []byte, from int) int { return from + bytes.IndexByte(text[from:], '\n') + 1 }

func (m Matcher) matches(line []byte) bool {
	switch {
	case m.isLiteral:
		return true
	case !m.asksAboutWords:
		return m.own.plain.Match(line)
	case m.runSize > 0 && !m.own.plain.Match(line):
		return false
	}
	return m.own.marked.Match(m.mark(line))
}

func (m Matcher) mark(line []byte) []byte {
	m.own.buffer = m.marker().appendMarked(m.own.buffer[:0], line)
	return m.own.buffer
}

// Matches yields the start and the end of each match in a line that has no
// newline. They are the leftmost and longest, do not overlap, and are not empty.
func (m Matcher) Matches(line []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		engine, text, position := m.own.plain, line, func(at int) int { return at }
		// From one match to the next, go-re2 steps as in UTF-8 even for Latin-1. Marks keep such bytes apart.
		if m.asksAboutWords || !m.isUTF8 && !simd.IsASCII(line) {
			engine, text = m.own.markedParts, m.mark(line)
			position = unmarker(text)
		}
		for _, match := range engine.FindAllIndex(text, -1) {
			start, end := position(match[0]), position(match[1])
			if start < end && !yield(start, end) {
				return
			}
		}
	}
}

// unmarker returns a function that turns rising positions in marked text into those in its line.
func unmarker(marked []byte) func(int) int {
	last, characters := 0, 0
	return func(at int) int {
		characters += bytes.Count(marked[last:at], []byte{stepMark})
		last = at
		return at - characters*marksPerCharacter
	}
}
