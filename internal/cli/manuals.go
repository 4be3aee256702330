//go:build manuals

package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// Built with this tag, a command writes its manual pages and shell completions
// below the directory in its first argument, laid out as in /usr/share.
func init() {
	execute = func(root *cobra.Command) (*cobra.Command, error) {
		place := func(dir, name string) string {
			_ = os.MkdirAll(filepath.Join(os.Args[1], dir), 0o755) // the write reports it
			return filepath.Join(os.Args[1], dir, name)
		}
		root.DisableAutoGenTag = true
		root.InitDefaultVersionFlag()
		return root, errors.Join(
			doc.GenManTree(root, &doc.GenManHeader{Source: "harmount " + Version, Manual: "User Commands"}, place("man/man1", "")),
			root.GenBashCompletionFileV2(place("bash-completion/completions", root.Name()), true),
			root.GenZshCompletionFile(place("zsh/site-functions", "_"+root.Name())),
			root.GenFishCompletionFile(place("fish/vendor_completions.d", root.Name()+".fish"), true),
		)
	}
}
