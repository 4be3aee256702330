package lease_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/harmount/harmount/internal/hartest"
	"github.com/harmount/harmount/internal/lease"
)

func TestManyWaitersOneLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := lease.NewPool[string](10, func(int) {})
		for _, outcome := range []error{errors.New("not remembered"), nil} {
			var loads atomic.Int32
			var waiters sync.WaitGroup
			for range 50 {
				waiters.Go(func() {
					_, err := pool.Get("k", func() (int, int64, error) {
						loads.Add(1)
						time.Sleep(time.Second)
						return 7, 1, outcome
					})
					Equal(t, "error", err, outcome)
				})
			}
			waiters.Wait()
			Equal(t, "loads", loads.Load(), 1)
		}
	})
}

func TestOnlyIdleValuesAreDiscarded(t *testing.T) {
	var discarded []int
	pool := lease.NewPool[int](2, func(v int) { discarded = append(discarded, v) })
	get := func(key int) *lease.Lease[int, int] {
		return Must(pool.Get(key, func() (int, int64, error) { return key, 1, nil }))
	}
	get(1).Release()
	held := get(1)
	for key := 2; key <= 4; key++ {
		get(key).Release()
	}
	pool.Drop(1)
	Equal(t, "while held", fmt.Sprint(discarded), "[2 3]")
	held.Release()
	Equal(t, "after release", fmt.Sprint(discarded), "[2 3 1]")
}
