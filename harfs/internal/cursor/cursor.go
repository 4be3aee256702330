// Package cursor goes through a view depth first, one step at a time and from
// any place, to tell what a scan will come to next.
package cursor

import (
	"context"

	"github.com/harmount/harmount/harfs/view"
)

// A Direction is that in which a scan goes through each listing.
type Direction int

// The two directions.
const (
	Forwards  Direction = 1
	Backwards Direction = -1
)

// A Place is a point in a walk of the whole view.
type Place struct {
	Dir       view.Node
	Position  int // of the entry that was visited last
	Direction Direction
}

// At returns the place of an entry.
func At(entry *view.Attr, direction Direction) Place {
	return Place{entry.Parent, entry.Position, direction}
}

// A Cursor moves on from a place, for a limited number of steps.
type Cursor struct {
	Place
	View view.View
	// MayWait allows it to ask the store for listings. Otherwise it keeps to those that are in memory.
	MayWait bool

	Listing view.Listing // of Dir, or nil until it is needed
	Entry   view.Attr    // at the place, after Next
	steps   int
}

const maxSteps = 8192

func (c *Cursor) list(ctx context.Context, dir view.Node) view.Listing {
	if !c.MayWait {
		return c.View.PeekList(dir)
	}
	listing, _ := c.View.List(ctx, dir) // the reader will hear of an error
	return listing
}

// Enter puts the cursor before the first entry of a directory, if that can be listed.
func (c *Cursor) Enter(ctx context.Context, dir view.Node) bool {
	listing := c.list(ctx, dir)
	if listing == nil {
		return false
	}
	c.Dir, c.Listing, c.Position = dir, listing, -1
	if c.Direction == Backwards {
		c.Position = listing.Len()
	}
	return true
}

// Next moves to the next entry, and goes up where a directory ends. It reports false if it can go no further.
func (c *Cursor) Next(ctx context.Context) bool {
	for ; c.steps < maxSteps; c.steps++ {
		if c.Listing == nil {
			if c.Listing = c.list(ctx, c.Dir); c.Listing == nil {
				return false
			}
		}
		if position := c.Position + int(c.Direction); 0 <= position && position < c.Listing.Len() {
			c.Position = position
			c.Listing.Entry(position, &c.Entry)
			c.steps++
			return true
		}
		dir, err := c.View.Attr(ctx, c.Dir)
		if err != nil || c.Dir == view.Root {
			return false
		}
		c.Place, c.Listing = At(&dir, c.Direction), nil
	}
	return false
}
