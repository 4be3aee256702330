package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/harmount/harmount/harfs"
)

func (a *app) verifyCommand() *cobra.Command {
	var against string
	cmd := &cobra.Command{
		Use: "verify [flags] SOURCE", Short: "Check an archive, and optionally compare it with its originals", Args: cobra.ExactArgs(1),
		Example: "  har verify logs.har --against logs && rm -r logs",
		RunE: func(cmd *cobra.Command, args []string) error {
			o := a.options()
			o.Warn = nil // these are faults here
			var options harfs.VerifyOptions
			if cmd.Flags().Changed("against") { // an empty variable must not pass for a comparison
				originals, err := o.Locate(against)
				if err != nil {
					return fmt.Errorf("--against: %w", err)
				}
				options.Against = &originals
			}
			archive, err := o.Open(args[0])
			if err != nil {
				return err
			}
			err = watch("verifying", func(ctx context.Context, observer harfs.Observer) error {
				options.Observer = observer
				return archive.Verify(ctx, options)
			})
			if err == nil {
				_, err = fmt.Println(escaperFor(os.Stdout)(archive.String() + ": " + verdict(archive, options)))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&against, "against", "", "compare names and every byte with the originals in `DIR`")
	return cmd
}

func verdict(archive *harfs.Archive, options harfs.VerifyOptions) string {
	if options.Against != nil {
		text := "OK: every name and every byte matches " + options.Against.String()
		if archive.Location().IsWithin(*options.Against) {
			text += "; the archive itself is in there, so move it out before you delete that"
		}
		return text
	}
	info, unchecked := archive.Info(), 0
	for _, part := range info.Parts {
		if !part.Checksums && part.Size > 0 {
			unchecked++
		}
	}
	if unchecked == 0 {
		return "OK: the index is sound and the content matches its checksums"
	}
	return fmt.Sprintf("the index is sound, but content was not checked: no .crc file was read for %d of %d parts; --against compares it with the originals",
		unchecked, len(info.Parts))
}
