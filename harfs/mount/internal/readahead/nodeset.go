package readahead

import (
	"sync"

	"github.com/harmount/harmount/harfs/view"
)

// A nodeSet is a bitmap of fixed size, safe for concurrent use. It never loses
// a node, but in a very large view it may seem to have one that was not added.
type nodeSet struct {
	locks [256]sync.Mutex // each guards the words whose number leaves its index as the remainder
	words [setSize / 64]uint64
}

const setSize = 1 << 25

// lock returns a node's word and bit, and their mutex, which the caller must unlock.
func (s *nodeSet) lock(node view.Node) (word *uint64, bit uint64, mu *sync.Mutex) {
	// A tree numbers its archives in the upper bits of a node. This sets their runs of bits far apart.
	const spread = 0x9E3779B1
	position := uint64(node) + uint64(node)/setSize*spread
	number := position % setSize / 64
	mu = &s.locks[number%uint64(len(s.locks))]
	mu.Lock()
	return &s.words[number], 1 << (position % 64), mu
}

func (s *nodeSet) contains(node view.Node) bool {
	word, bit, mu := s.lock(node)
	defer mu.Unlock()
	return *word&bit != 0
}

// add reports whether the node is new to the set. If it is, first runs before
// any other call for that node can return.
func (s *nodeSet) add(node view.Node, first func()) bool {
	word, bit, mu := s.lock(node)
	defer mu.Unlock()
	if *word&bit != 0 {
		return false
	}
	if first != nil {
		first()
	}
	*word |= bit
	return true
}
