package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/harmount/harmount/harfs"
	"github.com/harmount/harmount/harfs/text"
	"github.com/harmount/harmount/harfs/view"
)

func (a *app) catCommand() *cobra.Command {
	var asText bool
	cmd := &cobra.Command{
		Use: "cat [flags] SOURCE [PATH...]", Short: "Print members", Args: cobra.MinimumNArgs(1),
		Example: "  har cat logs.har/2024/03/01.log\n  har cat logs.har '2024/03/*.log'",
		RunE: func(_ *cobra.Command, args []string) error {
			selection, err := a.options().SelectFiles(args[0], args[1:]...)
			if err != nil {
				return err
			}
			return cat(selection, asText)
		},
	}
	cmd.Flags().BoolVar(&asText, "text", false, "print SequenceFiles, compressed members, Avro and YARN logs as text")
	return cmd
}

// cat checks every name before it prints anything.
func cat(selection harfs.Selection, asText bool) error {
	spellings := []view.View{selection.View}
	if asText {
		spellings = append(spellings, text.Names(selection.View, harfs.DefaultCacheSize))
	}
	files, err := view.Match(selection.Patterns, spellings...)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.Mode.IsDir() {
			return fmt.Errorf("%s is a directory; name the files in it, or a glob such as '*'", strings.TrimSuffix(selection.String()+"/"+file.Path, "/."))
		}
	}
	out, buffer := bufio.NewWriterSize(os.Stdout, 64<<10), make([]byte, 1<<20)
	for _, file := range files {
		if asText {
			err = text.Copy(out, selection.View, file.Node)
		} else {
			err = view.Copy(out, selection.View, file.Node, buffer)
		}
		if err != nil {
			return cmp.Or(fmt.Errorf("%s: %w", file.Path, err), out.Flush())
		}
	}
	return out.Flush()
}
