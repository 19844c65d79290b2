package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"splab/lab"
)

func compareCommand() *cobra.Command {
	var m measuring
	cmd := &cobra.Command{
		Use:   "compare [EXPERIMENT... | A.sql B.sql ...]",
		Short: "Time the variants of a job, and explain the gaps",
		Long: `Time the variants of a job in paired rounds, profile each, and split the gaps into
nanoseconds by category. An EXPERIMENT is a TOML file or a built-in one. The default is norm;
splab list shows the others, and splab compare NAME --help describes one. Several experiments
share their builds, and give one summary. SQL files may be pgbench scripts, and
pgbench:select-only, pgbench:simple-update and pgbench:tpcb-like are pgbench's own.

A server for --pg is one of:
  local, or a path             an installed PostgreSQL, from which splab makes a private cluster
  conda:18, conda:13.23        conda-forge's build
  docker:18, docker:IMAGE      a container made from the official image, or from IMAGE
  src:DIR[@REV][+FILE.patch]   a source tree, built in the cache
  postgres://...               a running server: timing only, in a scratch database
Without --pg, splab takes the first that works of local, Docker and conda; on macOS, Docker first.`,
		Example: `  splab compare
  splab compare --variant sql,spi-batch --set batch=1,10,100,1000
  splab compare old.sql new.sql --setup tables.sql
  splab compare queries.sql --each --setup shop.dump --set customer=7,42
  splab compare old.sql new.sql --pgbench --setup pgbench:10 --clients 1,8,32
  splab compare bench.sql --extension old=.@HEAD --extension new=.
  splab compare call --pg old=conda:13 --pg new=conda:14
  splab compare survey --pg base=src:postgres@master --pg patched=src:postgres@master+x.patch \
      --fail-if-slower 2%`,
		ValidArgsFunction: completeExperiments,
		RunE: func(cmd *cobra.Command, args []string) error {
			progress := newProgress()
			summary, err := lab.CompareAll(cmd.Context(), m.options(cmd, args, progress))
			progress.finish()
			if summary == nil {
				return err
			}
			err = errors.Join(err, summary.Report(os.Stdout, m.report))
			if len(summary.Runs()) > 1 {
				fmt.Fprintln(os.Stderr, "The runs are in", summary.Dir())
			} else {
				fmt.Fprintln(os.Stderr, "The run is in", summary.Dir())
			}
			if err != nil {
				return err
			}
			return applyGate(m.opts.FailIfSlower, summary)
		},
	}
	m.addFlags(cmd)
	cmd.Flags().StringVar(&m.opts.Shard, "shard", "",
		"run only part `K/N` of the experiments, or of a survey; splab report joins the parts")
	usualHelp := cmd.HelpFunc()
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if !describeExperiment(cmd.OutOrStdout(), cmd.Flags().Arg(0)) {
			usualHelp(cmd, args)
		}
	})
	return cmd
}
