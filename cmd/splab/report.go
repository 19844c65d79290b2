package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"splab/lab"
	"splab/lab/options"
)

func reportCommand() *cobra.Command {
	var report lab.ReportOptions
	var limit *float64
	cmd := &cobra.Command{
		Use:   "report [RUN...]",
		Short: "Show a saved run again in any format, or join several",
		Long: `Show a saved run again. RUN is its directory; the default is the newest in ./splab-runs.
Several runs, or a directory that holds some, give one summary. No server is needed.`,
		Example: `  splab report
  splab report --full
  splab report --format email > mail.txt
  splab report splab-runs/20261201-093000-norm --format csv > norm.csv
  splab report shard-1 shard-2 --fail-if-slower 5%`,
		RunE: func(cmd *cobra.Command, args []string) error {
			summary, err := lab.OpenAll(args...)
			if err != nil {
				return err
			}
			if err := summary.Report(os.Stdout, report); err != nil {
				return err
			}
			return applyGate(limit, summary)
		},
	}
	addReportFlags(cmd, &report)
	addFlag(cmd, options.GateFlag(&limit))
	return cmd
}

// addReportFlags has advice go to standard error, so that a mail can be sent as it is.
func addReportFlags(cmd *cobra.Command, opts *lab.ReportOptions) {
	choiceFlag(cmd, &opts.Format, "format", "one of", lab.Formats()...)
	cmd.Flags().BoolVar(&opts.Full, "full", false, "report all that was measured, and not only the answer")
	opts.Color = useColor()
	opts.Advise = func(advice string) { fmt.Fprintln(os.Stderr, "Before you send it:", advice) }
}
