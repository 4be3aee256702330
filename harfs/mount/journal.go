package mount

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/harmount/harmount/index"
	"github.com/harmount/harmount/internal/printable"
)

const (
	// More are kept than shown, so that one user's errors do not push out another's at once.
	keptFailures  = 200
	shownFailures = 10
	// Even as JSON, those shown then fit in an extended attribute.
	maxMessageLength = 1000
)

// A Failure is an error that readers were given, or a warning.
type Failure struct {
	// Time is when it last happened.
	Time  time.Time `json:"time"`
	Count int64     `json:"count"`
	// UID is the user who met it, or for a warning the one who mounted.
	UID uint32 `json:"uid"`
	// Message names the member and the cause. It holds no control characters.
	Message string `json:"message"`

	forGuests string // the message, less what it quotes of an index that they may not read
}

// A journal remembers the latest failures, and passes each on.
type journal struct {
	report func(error)

	mu     sync.Mutex
	errors int64
	latest []Failure
}

func (j *journal) fail(user uint32, err error) { j.add(user, err, 1) }

func (j *journal) warn(err error) { j.add(uint32(os.Geteuid()), err, 0) }

func (j *journal) add(user uint32, err error, count int64) {
	if j.report != nil {
		j.report(err)
	}
	failure := Failure{Time: time.Now(), Count: 1, Message: shortened(err.Error()), UID: user}
	if fault, quotes := errors.AsType[*index.FormatError](err); quotes {
		failure.forGuests = shortened(strings.Replace(err.Error(), fault.Err.Error(), "cannot be read, and whoever mounted it sees why", 1))
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if i := slices.IndexFunc(j.latest, func(f Failure) bool { return f.UID == user && f.Message == failure.Message }); i >= 0 {
		failure.Count += j.latest[i].Count
		j.latest = slices.Delete(j.latest, i, i+1)
	}
	j.errors, j.latest = j.errors+count, last(append(j.latest, failure), keptFailures)
}

// seenBy gives other users only the failures that they met, since messages name members.
func (j *journal) seenBy(user uint32) (count int64, failures []Failure) {
	j.mu.Lock()
	defer j.mu.Unlock()
	failures = append([]Failure{}, j.latest...)
	if user != 0 && user != uint32(os.Geteuid()) {
		failures = slices.DeleteFunc(failures, func(f Failure) bool { return f.UID != user })
		for i, f := range failures {
			failures[i].Message = cmp.Or(f.forGuests, f.Message)
		}
	}
	return j.errors, last(failures, shownFailures)
}

func last(failures []Failure, n int) []Failure { return failures[max(0, len(failures)-n):] }

// shortened drops the middle, since the cause comes last.
func shortened(message string) string {
	const head, gap = maxMessageLength / 4, "..."
	if message = printable.String(message); len(message) <= maxMessageLength {
		return message
	}
	return strings.ToValidUTF8(message[:head]+gap+message[len(message)-(maxMessageLength-head-len(gap)):], "")
}
