// Package parallel runs work on other goroutines.
package parallel

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each hands out items in order, until the first error. Every worker has a
// scratch value of its own, which starts as zero.
func Each[T, S any](ctx context.Context, workers int, items []T, do func(ctx context.Context, item T, scratch *S) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(workers, len(items)) {
		group.Go(func() error {
			scratch := new(S)
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				if err := do(ctx, items[i], scratch); err != nil {
					next.Store(int64(len(items)))
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
