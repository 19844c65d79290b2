package main

import (
	"os"

	"github.com/spf13/cobra"

	"splab/lab"
)

func doctorCommand() *cobra.Command {
	var opts lab.DoctorOptions
	var profile string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try what works here, and say how to fix the rest",
		Long: `Try servers, compilers, languages, samplers and symbols, and print the command that fixes
each gap. Nothing is downloaded but the servers that you name with --pg.

It exits 1 if a named server does not work, or if no kind of server can.`,
		Example: `  splab doctor
  splab doctor --pg docker:18 --profile perf`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			progress := newProgress()
			defer progress.finish()
			opts.Perf = profile == "perf"
			opts.Color = useColor()
			opts.Progress = progress.show
			return lab.Doctor(cmd.Context(), os.Stdout, opts)
		},
	}
	cmd.Flags().StringArrayVar(&opts.Servers, "pg", nil,
		"try only this `SERVER`, written as for splab compare; repeatable")
	choiceFlag(cmd, &profile, "profile", "whether to give containers the capabilities that perf needs",
		"auto", "perf")
	return cmd
}
