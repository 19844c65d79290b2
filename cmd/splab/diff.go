package main

import (
	"os"

	"github.com/spf13/cobra"

	"splab/lab"
)

func diffCommand() *cobra.Command {
	var opts lab.ProfileOptions
	cmd := &cobra.Command{
		Use:   "diff BASE NEW",
		Short: "Show what changed between two profiles",
		Long: `Show what changed between two profiles, by category, function and caller: in ns per unit
when both have times, else in CPU time or shares. Changes within noise are folded away.

` + profileHelp,
		Example: `  splab diff :sql :spi
  splab diff :sum@old :sum@new --by source
  splab diff splab-runs/20261201-093000-norm:spi splab-runs/20261202-101500-norm:spi
  splab diff before.data after.data --format email`,
		Args: profileArgs(2,
			"give two profiles, BASE and NEW: each a file, - for standard input, or RUN:RESULT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return lab.Diff(cmd.Context(), os.Stdout, args[0], args[1], opts)
		},
	}
	profileFlags(cmd, &opts)
	return cmd
}
