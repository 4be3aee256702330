package tree

import (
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
	for _, step := range []int{1, -1} { // a shell's glob goes backwards
		previous := archivesFrom(siblings, e.position, -step)
		if len(previous) == 0 || now.Sub(previous[0].visit.at) >= scanPause {
			continue
		}
		e.visit.streak = max(e.visit.streak, previous[0].visit.streak+1)
		if e.visit.streak < archivesForScan {
			continue
		}
		following := archivesFrom(siblings, e.position, step)
		for _, archive := range following[:min(len(following), e.visit.streak)] {
			if now.Sub(archive.openedAhead) >= scanPause {
				archive.openedAhead, next = now, append(next, archive)
			}
		}
	}
	return next
}

// archivesFrom returns the archives that are near a position on one side, the nearest first.
func archivesFrom(entries []*entry, position, step int) (archives []*entry) {
	for range maxArchivesAhead {
		if position += step; 0 <= position && position < len(entries) && entries[position].isArchive {
			archives = append(archives, entries[position])
		}
	}
	return archives
}

func (t *Tree) lacksSmallIndex(e *entry) bool {
	if held := t.archives.Peek(e); held != nil {
		held.Release()
		return false
	}
	info, err := t.top.Join(e.path).Join(index.IndexFile).Stat(t.lifetime)
	return err == nil && info.Size <= t.indexBudget/indexesInBudget
}
