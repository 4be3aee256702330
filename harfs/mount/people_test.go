package mount

import (
	"math/rand/v2"
	"testing"
)

// What the kernel grants a user with one group.
func (p permission) kernelGrants(uid, gid uint32) uint32 {
	switch {
	case uid == p.uid:
		return p.bits >> 6 & 7
	case gid == p.gid:
		return p.bits >> 3 & 7
	}
	return p.bits & 7
}

func TestBehindNeverGrantsMore(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	const firstID = 4_000_000 // which no host has an account for
	random := func() permission {
		// Owners can change their own modes, so only those that grant them most are tried.
		group, other := rng.Uint32N(8), rng.Uint32N(8)
		return permission{firstID + rng.Uint32N(3), firstID + rng.Uint32N(3), (rng.Uint32N(8)|group|other)<<6 | group<<3 | other}
	}
	for range 5000 {
		node, guard := random(), random()
		both := node.behind(guard, 0o111)
		for uid := uint32(firstID); uid < firstID+4; uid++ {
			for gid := uint32(firstID); gid < firstID+4; gid++ {
				allowed := node.kernelGrants(uid, gid)
				if guard.kernelGrants(uid, gid)&1 == 0 {
					allowed = 0
				}
				if both.kernelGrants(uid, gid)&^allowed&0o5 != 0 {
					t.Fatalf("%o behind %o is %o, which lets in %o:%o", node, guard, both, uid, gid)
				}
			}
		}
	}
}

func TestAnOpenNodeTakesOnItsGuard(t *testing.T) {
	got := permission{nobody, nobody, 0o755}.behind(permission{1001, 2001, 0o750}, 0o111)
	if want := (permission{1001, 2001, 0o550}); got != want {
		t.Errorf("got %o, want %o", got, want)
	}
}
