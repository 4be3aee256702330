package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/harmount/harmount/harfs"
)

func (a *app) infoCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "info [flags] SOURCE", Short: "Show an archive's version, counts and parts", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			archive, err := a.options().Open(args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(os.Stdout).Encode(archive.Info())
			}
			_, err = fmt.Print(describe(archive))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func describe(archive *harfs.Archive) string {
	info, escape := archive.Info(), escaperFor(os.Stdout)
	var b strings.Builder
	fmt.Fprintf(&b, "archive:      %s\nversion:      %d\nfiles:        %d\ndirectories:  %d\nbytes:        %d (%s)\nparts:        %d\n",
		escape(archive.Location().String()), info.Version, info.Files, info.Directories, info.Bytes, humanize.IBytes(uint64(info.Bytes)), len(info.Parts))
	for _, part := range info.Parts {
		state := fmt.Sprintf("%d bytes", part.Size)
		if part.Missing {
			state = "missing"
		} else if !part.Checksums {
			state += ", no checksums"
		}
		fmt.Fprintf(&b, "  %-11s %s\n", escape(part.Name), state)
	}
	return b.String()
}
