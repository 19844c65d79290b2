package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"splab/lab"
	"splab/lab/options"
)

// measuring is the flags that compare and bisect share.
type measuring struct {
	opts   lab.Options
	report lab.ReportOptions
	gate   gate
}

func (m *measuring) addFlags(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	m.opts.Timeout = 10 * time.Minute
	for _, flag := range m.opts.Flags() {
		addFlag(cmd, flag)
	}
	m.gate.addFlag(cmd)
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

// gate is --fail-if-slower.
type gate struct{ limit options.Percent }

func (g *gate) addFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&g.limit, "fail-if-slower",
		"exit 3 if a whole interval is more than this above its baseline, and 1 if a variant is lost")
}

// apply does nothing unless the flag was given.
func (g *gate) apply(cmd *cobra.Command, judge func(limit float64) ([]string, error)) error {
	if !cmd.Flags().Changed("fail-if-slower") {
		return nil
	}
	passedOver, err := judge(float64(g.limit))
	for _, skipped := range passedOver {
		fmt.Fprintln(os.Stderr, "--fail-if-slower does not count", skipped)
	}
	return err
}
