// Package lease keeps costly values, such as open files and parsed indexes,
// for as long as they are in use and then for as long as a budget allows.
package lease

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A Pool lends values by key. It loads each once, however many ask at a time,
// and does not remember a failure.
type Pool[K comparable, V any] struct {
	budget  int64
	discard func(V)

	mu   sync.Mutex
	all  map[K]*Lease[K, V]
	idle *simplelru.LRU[K, *Lease[K, V]]
	cost int64
}

// A Lease is a value that stays valid until it is released.
type Lease[K comparable, V any] struct {
	Value V

	pool    *Pool[K, V]
	key     K
	loaded  sync.WaitGroup
	err     error
	cost    int64
	holders int
	isReady bool
}

// NewPool returns a pool that discards its least recently used idle values
// while all its values together cost more than budget. The value released last
// always stays, so that one which outweighs the budget is not loaded for each use.
func NewPool[K comparable, V any](budget int64, discard func(V)) *Pool[K, V] {
	idle, _ := simplelru.NewLRU[K, *Lease[K, V]](math.MaxInt, nil) // fails only for a size below 1
	return &Pool[K, V]{budget: budget, discard: discard, all: map[K]*Lease[K, V]{}, idle: idle}
}

// Get lends the value for key, calling load if the pool does not have it.
func (p *Pool[K, V]) Get(key K, load func() (value V, cost int64, err error)) (*Lease[K, V], error) {
	p.mu.Lock()
	if l, present := p.all[key]; present {
		l.holders++
		p.mu.Unlock()
		l.loaded.Wait()
		if l.err != nil {
			return nil, l.err
		}
		return l, nil
	}
	l := &Lease[K, V]{pool: p, key: key, holders: 1}
	l.loaded.Add(1)
	defer l.loaded.Done()
	p.all[key] = l
	p.mu.Unlock()

	value, cost, err := load()

	p.mu.Lock()
	defer p.mu.Unlock()
	if l.err = err; err != nil {
		p.forget(l)
		return nil, err
	}
	l.Value, l.cost, l.isReady = value, cost, true
	p.cost += cost
	return l, nil
}

// Peek lends the value for key if that takes no wait, and is nil otherwise.
func (p *Pool[K, V]) Peek(key K) *Lease[K, V] {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.all[key]
	if l == nil || !l.isReady {
		return nil
	}
	l.holders++
	return l
}

// Release ends one use of the value.
func (l *Lease[K, V]) Release() {
	p := l.pool
	p.mu.Lock()
	var unwanted []V
	if l.holders--; l.holders == 0 {
		if p.all[l.key] == l {
			p.idle.Add(l.key, l)
		} else {
			p.cost -= l.cost
			unwanted = append(unwanted, l.Value)
		}
	}
	for p.cost > p.budget && p.idle.Len() > 1 {
		// One that was taken up again returns to the list at its own release.
		if _, oldest, _ := p.idle.RemoveOldest(); oldest.holders == 0 {
			p.forget(oldest)
			p.cost -= oldest.cost
			unwanted = append(unwanted, oldest.Value)
		}
	}
	p.mu.Unlock()
	for _, value := range unwanted {
		p.discard(value)
	}
}

// Drop discards the value for key once nobody uses it.
func (p *Pool[K, V]) Drop(key K) {
	p.mu.Lock()
	l, present := p.all[key]
	if !present {
		p.mu.Unlock()
		return
	}
	p.forget(l)
	l.holders++
	p.mu.Unlock()
	l.Release()
}

func (p *Pool[K, V]) forget(l *Lease[K, V]) {
	if p.all[l.key] == l {
		delete(p.all, l.key)
		p.idle.Remove(l.key)
	}
}
