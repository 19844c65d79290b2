package main

import (
	"time"

	"github.com/spf13/cobra"

	"splab/lab"
)

// measuring is the flags that compare and bisect share.
type measuring struct {
	opts   lab.Options
	report lab.ReportOptions
}

func (m *measuring) addFlags(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	m.opts.Timeout = 10 * time.Minute
	for _, flag := range m.opts.Flags() {
		addFlag(cmd, flag)
	}
	addReportFlags(cmd, &m.report)
	complete(cmd, "pg",
		cobra.FixedCompletions([]string{"local", "conda:18", "docker:18"}, cobra.ShellCompDirectiveDefault))
	complete(cmd, "variant", completeVariants)
	complete(cmd, "baseline", completeVariants)
}

func (m *measuring) options(cmd *cobra.Command, experiment []string, progress *progress) lab.Options {
	opts := m.opts
	opts.Experiment = experiment
	opts.Progress = progress.show
	for _, flag := range opts.Flags() {
		if word, isOne := flag.Value.(*string); isOne && flag.OverridesFile &&
			!cmd.Flags().Changed(flag.Name) {
			*word = ""
		}
	}
	return opts
}
