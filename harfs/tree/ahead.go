package tree

import (
	"slices"
	"time"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/index"
)

// Opening a remote archive takes about ten round trips, one after another. So
// when the archives of a directory are being listed in order, the next few are opened meanwhile.
const (
	archivesForScan  = 3
	maxArchivesAhead = 8
	// An archive that was listed longer ago than this is no part of a scan.
	scanPause = 10 * time.Second
	// So that little is pushed out of memory, an _index is read ahead only if this many fit in the budget.
	indexesInBudget = 4 * maxArchivesAhead
)

// A visit is the last listing of an archive's top directory.
type visit struct {
	at     time.Time
	streak int // how many archives in a row it ended
}

// openAhead notes that an archive is being listed, and does not wait.
func (t *Tree) openAhead(e *entry) {
	if !t.top.Store.Features().Remote {
		return
	}
	for _, next := range t.nextInScan(e) {
		go func() {
			if t.lacksSmallIndex(next) {
				_ = t.inArchive(t.lifetime, next, func(*harfs.Archive) error { return nil }) // whoever needs it will hear of an error
			}
		}()
	}
}

func (t *Tree) nextInScan(e *entry) (next []*entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if e.parent == nil || e.parent.listing == nil || now.Sub(e.visit.at) < scanPause {
		return nil
	}
	siblings := e.parent.listing.entries
	if e.position >= len(siblings) || siblings[e.position] != e {
		return nil
	}
	e.visit = visit{now, 1}
	before := siblings[max(0, e.position-maxArchivesAhead):e.position]
	for _, previous := range slices.Backward(before) {
		if previous.isArchive {
			if now.Sub(previous.visit.at) < scanPause {
				e.visit.streak += previous.visit.streak
			}
			break
		}
	}
	if e.visit.streak < archivesForScan {
		return nil
	}
	after := siblings[e.position+1:]
	for _, sibling := range after[:min(len(after), e.visit.streak, maxArchivesAhead)] {
		if sibling.isArchive && now.Sub(sibling.openedAhead) >= scanPause {
			sibling.openedAhead, next = now, append(next, sibling)
		}
	}
	return next
}

func (t *Tree) lacksSmallIndex(e *entry) bool {
	if held := t.archives.Peek(e); held != nil {
		held.Release()
		return false
	}
	info, err := t.top.Join(e.path).Join(index.IndexFile).Stat(t.lifetime)
	return err == nil && info.Size <= t.indexBudget/indexesInBudget
}
