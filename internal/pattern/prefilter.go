package pattern

import (
	"math/bits"
	"slices"

	"github.com/coregx/coregex/prefilter"
	"github.com/coregx/coregex/simd"
)

const (
	// These are what the vector search for several strings can take.
	maxLiterals      = 32
	minLiteralLength = 3
	// More characters in a row would not make a literal any rarer.
	maxWindow = 12
	// Nor would more sets of literals make a line that has them all.
	maxFinders = 3
)

// literals are strings of which every match holds at least one. A search for
// them is ten to a hundred times faster than the engine. Nil means that none are known.
type literals []string

func byLength(a, b string) int { return len(a) - len(b) }

func (l literals) shortest() int { return len(slices.MinFunc(l, byLength)) }
func (l literals) longest() int  { return len(slices.MaxFunc(l, byLength)) }

// worth is 0 for literals that cannot be searched for, and grows as they get longer and fewer.
func (l literals) worth() int {
	if l == nil || len(l) > 1 && l.shortest() < minLiteralLength {
		return 0
	}
	return max(0, 4*min(l.shortest(), maxWindow)-2*bits.Len(uint(len(l)-1)))
}

// A finder gives the position of the first of its literals in a text, or -1.
type finder func(text []byte) int

func (l literals) finder() finder {
	var needles [][]byte
	for _, literal := range l {
		needles = append(needles, []byte(literal))
	}
	if len(needles) == 1 {
		return func(text []byte) int { return simd.Memmem(text, needles[0]) }
	}
	config := prefilter.DefaultTeddyConfig()
	config.MaxPatterns = maxLiterals
	teddy := prefilter.NewTeddy(needles, config)
	return func(text []byte) int { return teddy.Find(text, 0) }
}

// spellings returns all that a node can match, assertions aside, or nil if that is more than limit strings.
func (a alphabet) spellings(n *node, limit int) (all literals) {
	switch n.kind {
	case character:
		if n.set.size() > limit {
			return nil
		}
		for _, r := range n.set {
			for c := r.low; c <= r.high; c++ {
				all = append(all, a.encode(c))
			}
		}
		return all
	case choice:
		return joinChoices(n.parts, limit, func(part *node) literals { return a.spellings(part, limit) })
	case repetition:
		return nil
	}
	all = literals{""}
	for _, part := range n.parts {
		all = product(all, a.spellings(part, limit), limit)
	}
	return all
}

func product(firsts, seconds literals, limit int) (all literals) {
	if len(firsts)*len(seconds) > limit {
		return nil
	}
	for _, first := range firsts {
		for _, second := range seconds {
			all = append(all, first+second)
		}
	}
	return all
}

func joinChoices(parts []*node, limit int, literalsOf func(*node) literals) (all literals) {
	for _, part := range parts {
		some := literalsOf(part)
		if some == nil || len(all)+len(some) > limit {
			return nil
		}
		all = append(all, some...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// allRequired returns literals for each stretch of a node that has any, the best first.
func (a alphabet) allRequired(n *node) (all []literals) {
	switch {
	case n.kind == choice && len(n.parts) == 1:
		return a.allRequired(n.parts[0])
	case n.kind == sequence:
		stretch := &node{kind: sequence}
		for _, part := range n.parts {
			if a.spellings(part, maxLiterals) != nil {
				stretch.parts = append(stretch.parts, part)
				continue
			}
			all = append(append(all, a.required(stretch, maxLiterals)), a.allRequired(part)...)
			stretch.parts = nil
		}
		n = stretch
	}
	all = slices.DeleteFunc(append(all, a.required(n, maxLiterals)), func(l literals) bool { return l.worth() == 0 })
	slices.SortStableFunc(all, func(a, b literals) int { return b.worth() - a.worth() })
	return all
}

// required returns the best literals that it can find for a node.
func (a alphabet) required(n *node, limit int) (best literals) {
	switch n.kind {
	case choice:
		return joinChoices(n.parts, limit, func(part *node) literals { return a.required(part, limit/len(n.parts)) })
	case repetition:
		if n.least == 0 {
			return nil
		}
		return a.required(n.parts[0], limit)
	case character:
		return a.spellings(n, limit)
	}
	consider := func(candidate literals) {
		if candidate.worth() > best.worth() {
			best = candidate
		}
	}
	spelled := make([]literals, len(n.parts))
	for i, part := range n.parts {
		spelled[i] = a.spellings(part, limit)
		consider(a.required(part, limit))
	}
	for start := range spelled {
		window := literals{""}
		for _, next := range spelled[start:min(start+maxWindow, len(spelled))] {
			window = product(window, next, limit)
			consider(window)
		}
	}
	return best
}

func (n *node) hasAssertions() bool {
	return n.kind >= lineStart || slices.ContainsFunc(n.parts, (*node).hasAssertions)
}
