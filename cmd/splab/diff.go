package main

import (
	"os"

	"github.com/spf13/cobra"

	"splab/lab"
)

func diffCommand() *cobra.Command {
	var opts lab.ProfileOptions
	cmd := &cobra.Command{
		Use:   "diff (BASE NEW | FILE)",
		Short: "Show what changed between two profiles",
		Long: `Show what changed between two profiles, by category, function and caller: in ns per unit
when both have times, else in CPU time or shares. Changes within noise are folded away.
One FILE that has two tables, such as a mail with before and after, gives both.

` + profileHelp,
		Example: `  splab diff :sql :spi
  splab diff :sum@old :sum@new --by source
  splab diff splab-runs/20261201-093000-norm:spi splab-runs/20261202-101500-norm:spi
  splab diff mail.txt
  splab diff mail.txt#1 mail.txt#3
  splab diff before.data after.data --format email`,
		Args: profileArgs(2, "give two profiles, BASE and NEW: each a file, - for standard input, "+
			"or RUN:RESULT; or one text that has two tables"),
		RunE: func(cmd *cobra.Command, args []string) error {
			next := ""
			if len(args) == 2 {
				next = args[1]
			}
			return lab.Diff(cmd.Context(), os.Stdout, args[0], next, opts)
		},
	}
	profileFlags(cmd, &opts)
	return cmd
}
