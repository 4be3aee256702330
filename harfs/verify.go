package harfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/harmount/harmount/harfs/store"
	"github.com/harmount/harmount/harfs/view"
	"github.com/harmount/harmount/index"
	"github.com/harmount/harmount/internal/parallel"
	"github.com/harmount/harmount/internal/sidecrc"
)

// VerifyOptions configure Archive.Verify.
type VerifyOptions struct {
	Observer
	// Against, if not nil, holds the originals. Names and every byte are
	// compared with them, in both directions.
	Against *store.Location
}

// Verify checks the index files against each other and against the parts, and
// reads every member, so that whatever checksums exist are verified; Info says
// which do. It reports each fault, and the error is then Problems.
func (a *Archive) Verify(ctx context.Context, options VerifyOptions) error {
	v := &verification{Archive: a, job: &job{observer: options.Observer}, files: map[view.Node][]view.Node{}}
	err := a.dir.withIndex(true, func(master *index.Master, r *reader) error {
		return index.Audit(master, r, a.index, func(fault *index.FormatError) { v.problem(fmt.Errorf("%s/%w", a.dir.Location, fault)) })
	})
	if err != nil {
		return err
	}
	for _, err := range a.CheckParts() {
		if errors.Is(err, sidecrc.ErrNotChecksums) { // the members tell of the rest
			v.problem(err)
		}
	}
	root, _ := a.View.Attr(view.Root)
	_ = view.Walk(a.View, view.Entry{Path: ".", Attr: root}, func(e *view.Entry, _ error) error {
		if !e.Mode.IsDir() {
			v.files[e.Parent] = append(v.files[e.Parent], e.Node)
			v.total += e.Size
		}
		return nil
	})

	workers := workersFor(store.Local{})
	if options.Against != nil {
		if err := v.compareNames(ctx, *options.Against); err != nil {
			return err
		}
		workers = workersFor(options.Against.Store)
	}
	if err := parallel.Each(ctx, workers, a.batches(v.files), v.checkBatch); err != nil {
		return err
	}
	return v.result()
}

type verification struct {
	*Archive
	*job
	files     map[view.Node][]view.Node
	against   survey
	originals map[view.Node]*original
}

func (v *verification) compareNames(ctx context.Context, against store.Location) error {
	v.against = survey{job: v.job, Location: against, followLinks: true, skip: v.dir.String()}
	top, err := v.against.run(ctx, nil)
	if err != nil {
		return err
	}
	v.originals = map[view.Node]*original{}
	if only := v.members.only; only != 0 && !top.isWhole { // one file on each side, whatever they are called
		for _, file := range top.children {
			v.pair(v.members.node(only), file)
		}
		return nil
	}
	v.compareDirs(view.Root, top)
	return nil
}

func (v *verification) compareDirs(dir view.Node, originals *original) {
	unmatched := make(map[string]*original, len(originals.children))
	for _, o := range originals.children {
		unmatched[o.Name] = o
	}
	_ = v.View.List(dir, 0, func(attr *view.Attr) bool {
		if o := unmatched[attr.Name]; o != nil {
			delete(unmatched, attr.Name)
			v.pair(attr.Node, o)
		} else {
			v.problem(fmt.Errorf("%s: in the archive, but not in %s", v.View.Path(attr.Node), v.against.Location))
		}
		return true
	})
	for _, o := range originals.children {
		if unmatched[o.Name] != nil {
			v.problem(fmt.Errorf("%s: in %s, but not in the archive", o.path()[1:], v.against.Location))
		}
	}
}

func (v *verification) pair(node view.Node, o *original) {
	switch attr, _ := v.View.Attr(node); {
	case attr.Mode.IsDir() != o.Mode.IsDir():
		v.problem(fmt.Errorf("%s: a file on one side and a directory on the other", v.View.Path(node)))
	case attr.Mode.IsDir():
		v.compareDirs(node, o)
	case attr.Size != o.Size:
		v.problem(fmt.Errorf("%s: has %d bytes, but the original has %d", v.View.Path(node), attr.Size, o.Size))
	default:
		v.originals[node] = o
	}
}

func (v *verification) checkBatch(ctx context.Context, files []view.Node, buffer *copyBuffer) error {
	ours, theirs := buffer[:len(buffer)/2], buffer[len(buffer)/2:]
	for _, node := range files {
		attr, _ := v.View.Attr(node)
		n := v.index.Node(v.members.id(node))
		err := v.parts[n.Part].checkHolds(n.Offset + n.Size)
		if o := v.originals[node]; err == nil {
			err = v.stream(ctx, v.View, &attr, ours, func(p []byte, off int64) error {
				if o == nil {
					return nil
				}
				return v.compareBytes(o, p, theirs[:len(p)], off)
			})
		}
		if err != nil && v.memberFailed(v.View.Path(node), err) != nil {
			return err
		}
	}
	return nil
}

func (v *verification) compareBytes(o *original, ours, theirs []byte, off int64) error {
	if err := v.against.readOriginal(o, theirs, off); err != nil || bytes.Equal(ours, theirs) {
		return err
	}
	for i := range ours {
		if ours[i] != theirs[i] {
			off += int64(i)
			break
		}
	}
	return fmt.Errorf("differs from the original at byte %d", off)
}
