package webhdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
)

func permission(mode fs.FileMode) url.Values {
	return url.Values{"permission": {fmt.Sprintf("%o", mode.Perm())}}
}

// Mkdir implements remote.WritableServer.
func (n *NameNode) Mkdir(ctx context.Context, path string, mode fs.FileMode) error {
	return n.call(ctx, request{method: http.MethodPut, op: "MKDIRS", path: path, query: permission(mode)}, nil)
}

// Chmod implements remote.WritableServer.
func (n *NameNode) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	return n.call(ctx, request{method: http.MethodPut, op: "SETPERMISSION", path: path, query: permission(mode)}, nil)
}

// Rename implements remote.WritableServer. Without options, Hadoop would move
// into a directory that is there.
func (n *NameNode) Rename(ctx context.Context, from, to string) error {
	query := url.Values{"destination": {to}, "renameoptions": {"NONE"}}
	var reply struct{ Boolean *bool } // from gateways, which ignore the options
	err := n.call(ctx, request{method: http.MethodPut, op: "RENAME", path: from, query: query}, &reply)
	if err == nil && reply.Boolean != nil && !*reply.Boolean {
		return errors.New("the rename was refused")
	}
	return err
}

// RemoveAll implements remote.WritableServer.
func (n *NameNode) RemoveAll(ctx context.Context, path string) error {
	return n.call(ctx, request{method: http.MethodDelete, op: "DELETE", path: path, query: url.Values{"recursive": {"true"}}}, nil)
}

// Put implements remote.WritableServer.
func (n *NameNode) Put(ctx context.Context, path string, replication int, write func(io.Writer) error) error {
	query := permission(0o600)
	if replication > 0 {
		query.Set("replication", strconv.Itoa(replication))
	}
	body, pipe := io.Pipe()
	sent := make(chan error, 1)
	go func() {
		err := n.call(ctx, request{method: http.MethodPut, op: "CREATE", path: path, query: query, body: io.NopCloser(body)}, nil)
		body.CloseWithError(err)
		sent <- err
	}()
	err := write(pipe)
	pipe.CloseWithError(err)
	return cmp.Or(err, <-sent)
}
