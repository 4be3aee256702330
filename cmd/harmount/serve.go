package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/harmount/harmount/harfs/mount"
	"github.com/harmount/harmount/internal/cli"
	"github.com/harmount/harmount/internal/daemon"
)

// More than this many damaged parts are only in the log.
const maxWarnings = 10

// The heap is mostly index and cache, which hold no pointers and so cost little to collect.
const gcPercent = 40

func (s *settings) serve(name string, mountPoint []string) error {
	if !s.foreground && !daemon.IsChild() {
		code, err := daemon.Start()
		if err != nil {
			return err
		}
		return cli.Exit(code)
	}

	opened, err := s.open(name)
	if err != nil {
		return err
	}
	defer opened.Close()

	// From here on there is something to undo.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(stop, syscall.SIGHUP)
	}
	signal.Ignore(syscall.SIGPIPE) // a closed stderr must not leave a dead mount

	point, err := s.claimMountPoint(opened, mountPoint)
	if err != nil {
		return err
	}
	defer point.release()
	server, err := s.start(opened, point.dir)
	if err != nil {
		return err
	}
	debug.FreeOSMemory() // what parsing needed
	debug.SetGCPercent(gcPercent)
	select {
	case <-server.Done():
		return nil
	case <-stop:
		return server.Detach()
	}
}

func (s *settings) start(opened source, dir string) (*mount.Server, error) {
	output := os.Stderr
	if s.log != "" || !s.foreground {
		var err error
		if output, err = daemon.OpenLog(s.log); err != nil {
			return nil, fmt.Errorf("cannot write the log: %w; name another file with --log", err)
		}
	}
	log := &daemon.Log{Output: output, Prefix: program + " " + dir + ": "}

	s.mount.Source, s.mount.Report = opened.url, log.Report
	problems := opened.problems
	server, err := mount.Mount(opened.view, dir, s.mount)
	if err != nil {
		return nil, err
	}
	for i, problem := range problems {
		log.Report(problem)
		if output != os.Stderr && i < maxWarnings {
			cli.Report(os.Stderr, program, fmt.Errorf("warning: %w", problem))
		}
	}
	if len(problems) > maxWarnings {
		cli.Report(os.Stderr, program, fmt.Errorf("warning: %d parts are damaged in all; see %s", len(problems), output.Name()))
	}
	if !s.foreground {
		if err := daemon.Detach(output); err != nil {
			return nil, errors.Join(err, server.Detach())
		}
	}
	return server, nil
}
