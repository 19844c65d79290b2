package main

import (
	"os"

	"github.com/spf13/cobra"

	"splab/lab"
)

func reportCommand() *cobra.Command {
	var format string
	var limit gate
	cmd := &cobra.Command{
		Use:   "report [RUN...]",
		Short: "Show a saved run again in any format, or join several",
		Long: `Show a saved run again. RUN is its directory; the default is the newest in ./splab-runs.
Several runs, or a directory that holds some, give one summary. No server is needed.`,
		Example: `  splab report
  splab report --format email
  splab report splab-runs/20261201-093000-norm --format csv > norm.csv
  splab report shard-1 shard-2 --fail-if-slower 5%`,
		RunE: func(cmd *cobra.Command, args []string) error {
			summary, err := lab.OpenAll(args...)
			if err != nil {
				return err
			}
			if err := summary.Write(os.Stdout, format, useColor()); err != nil {
				return err
			}
			return limit.apply(cmd, summary.Gate)
		},
	}
	choiceFlag(cmd, &format, "format", "one of", lab.Formats()...)
	limit.addFlag(cmd)
	return cmd
}
