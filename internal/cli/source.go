package cli

import (
	"github.com/spf13/pflag"

	"github.com/harmount/harmount/harfs"
)

// SourceFlags are the flags that say how archives are read.
type SourceFlags struct {
	noChecksum bool
}

// Register adds the flags to a command.
func (s *SourceFlags) Register(flags *pflag.FlagSet) {
	flags.BoolVar(&s.noChecksum, "no-checksum", false, "ignore local .crc side files, as Hadoop's -ignoreCrc does")
}

// Options returns what the flags ask for.
func (s *SourceFlags) Options() harfs.Options {
	return harfs.Options{NoChecksum: s.noChecksum}
}
