package main

import (
	"os"

	"github.com/spf13/cobra"

	"splab/lab"
)

func reportCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Show a saved run again, in any format",
		Long: "Show a saved run again. RUN is its directory; the default is the newest in ./splab-runs.\n" +
			"No server is needed.",
		Example: `  splab report
  splab report --format email
  splab report splab-runs/20261201-093000-norm --format csv > norm.csv`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := lab.Open(append(args, "")[0])
			if err != nil {
				return err
			}
			return run.Write(os.Stdout, format, useColor())
		},
	}
	choiceFlag(cmd, &format, "format", "one of", lab.Formats()...)
	return cmd
}
