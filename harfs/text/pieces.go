package text

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	pieceOverhead = 200
	// A waiting decoder holds its buffers and a window. Most take well under this.
	cursorCost = 1 << 20
	minCursors = 8
)

type pieceKey struct {
	member *member
	number int
}

// pieces keeps decoded text, and the decoders that stopped after it, within a budget.
type pieces struct {
	budget     int64
	maxCursors int

	mu      sync.Mutex
	texts   *simplelru.LRU[pieceKey, []byte]
	held    int64
	cursors []*cursor
}

func newPieces(budget int64) *pieces {
	texts, _ := simplelru.NewLRU[pieceKey, []byte](math.MaxInt, nil) // fails only for a size below 1
	return &pieces{budget: budget, maxCursors: int(max(minCursors, budget/2/cursorCost)), texts: texts}
}

func (p *pieces) get(key pieceKey) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	text, _ := p.texts.Get(key)
	return text
}

func (p *pieces) put(key pieceKey, text []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.texts.Contains(key) {
		return
	}
	p.texts.Add(key, text)
	p.held += int64(cap(text)) + pieceOverhead
	for room := max(p.budget/2, p.budget-int64(len(p.cursors))*cursorCost); p.held > room && p.texts.Len() > 1; {
		_, oldest, _ := p.texts.RemoveOldest()
		p.held -= int64(cap(oldest)) + pieceOverhead
	}
}

// takeCursor returns the member's decoder that is furthest on between two pieces.
func (p *pieces) takeCursor(m *member, first, last int) (best *cursor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.cursors {
		if c.member == m && first <= c.at && c.at <= last {
			best, first = c, c.at
		}
	}
	p.cursors = slices.DeleteFunc(p.cursors, func(c *cursor) bool { return c == best })
	return best
}

func (p *pieces) putCursor(c *cursor) {
	if c.at == len(c.member.pieces) {
		c.stop()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cursors = append(p.cursors, c); len(p.cursors) > p.maxCursors {
		// Readers that take turns would each lose theirs if the oldest went.
		i := rand.IntN(p.maxCursors)
		p.cursors[i].stop()
		p.cursors = slices.Delete(p.cursors, i, i+1)
	}
}
