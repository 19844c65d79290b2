package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"splab/lab"
	"splab/lab/options"
)

func bisectCommand() *cobra.Command {
	var m measuring
	search := lab.Search{Threshold: 0.05}
	cmd := &cobra.Command{
		Use:   "bisect GOOD..BAD [EXPERIMENT | FILE.sql]",
		Short: "Find the commit that made something slower, or faster",
		Long: `Find the commit of PostgreSQL, or of an extension, that changed the time of an experiment or a
SQL file. GOOD is the older end, even if BAD is the faster. splab checks that the ends differ, follows
the variant that is hit worst, and confirms the commit against its parent.

It builds copies, and writes nothing in the repository. After Ctrl-C, the same command goes on
where it stopped. --time is for the ends and for the last run; most steps take less.`,
		Example: `  splab bisect REL_17_0..master query.sql --setup tables.sql --source postgres
  splab bisect HEAD~40..HEAD survey --variant hash-join --source postgres --threshold 3%
  splab bisect v1.2..HEAD bench.sql --extension .`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give a range of commits, as in HEAD~20..HEAD")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			progress := newProgress()
			search.Range = args[0]
			found, err := lab.Bisect(cmd.Context(), search, m.options(cmd, args[1:], progress))
			progress.finish()
			if found == nil {
				return err
			}
			err = errors.Join(err, found.Report(os.Stdout, m.report))
			fmt.Fprintln(os.Stderr, "The run is in", found.Run.Dir())
			if err != nil {
				return err
			}
			return applyGate(m.opts.FailIfSlower, found.Run)
		},
	}
	cmd.Flags().StringVar(&search.Source, "source", "",
		"a clone of PostgreSQL in `DIR`; without it, the commits are those of --extension")
	cmd.Flags().Var((*options.Percent)(&search.Threshold), "threshold", "the least change to search for")
	m.addFlags(cmd)
	return cmd
}
