package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"splab/lab"
)

const profileHelp = `A profile is RUN:RESULT, a result of a saved run (:RESULT for the newest run); a file; or
- for standard input. Files are recognised by content, and may be packed with gzip: pprof,
perf.data, perf script output, folded stacks, flame graphs in SVG, and the text of perf report
or perf top, even inside a mail. FILE#2 is the second table of a text that has several; for
standard input, end the command with -- -#2. No server is needed.`

func explainCommand() *cobra.Command {
	var opts lab.ProfileOptions
	cmd := &cobra.Command{
		Use:   "explain PROFILE",
		Short: "Split one profile by category and function",
		Long:  "Split one profile by category and function.\n\n" + profileHelp,
		Example: `  splab explain :spi
  splab explain :plpgsql --by line
  splab explain :spi --by allocation
  splab explain :spi --by call --under SPI_cursor_fetch
  splab explain perf.data --format html > profile.html
  splab explain flamegraph.svg
  splab explain mail.txt#2
  perf script | splab explain - --event cycles`,
		Args: profileArgs(1, "give one profile: a file, - for standard input, or RUN:RESULT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return lab.Explain(cmd.Context(), os.Stdout, args[0], opts)
		},
	}
	profileFlags(cmd, &opts)
	return cmd
}

func profileFlags(cmd *cobra.Command, opts *lab.ProfileOptions) {
	choiceFlag(cmd, &opts.Format, "format", "one of", lab.ProfileFormats()...)
	cmd.Flags().StringVar(&opts.Event, "event", "",
		"the `EVENT` to read from a file that has several, such as cycles")
	cmd.Flags().StringVar(&opts.By, "by", "",
		"split by a `VIEW`: category or function (both are the default), line (of PL/pgSQL), statement, "+
			"node (of a plan), wait, call (a tree), source (lines of C) or "+
			"allocation (needs a run with --counts)")
	views := []string{
		"category", "function", "line", "statement", "node", "wait", "call", "source", "allocation",
	}
	complete(cmd, "by", cobra.FixedCompletions(views, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().StringVar(&opts.Under, "under", "", "keep only a `FUNCTION` and what it calls")
	cmd.SetFlagErrorFunc(adviseOnStdinTable)
	opts.Color = useColor()
	opts.Warn = func(warning string) { fmt.Fprintln(os.Stderr, "splab: warning:", warning) }
}

// adviseOnStdinTable explains -#2, which looks like a flag.
func adviseOnStdinTable(_ *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedName() == "#" {
		return fmt.Errorf("a table of standard input must come after the flags and --, as in -- -%s",
			unknown.GetSpecifiedShortnames())
	}
	return err
}

// profileArgs wants from one to most profiles, and keeps binary output off the terminal.
func profileArgs(most int, advice string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > most {
			return errors.New(advice)
		}
		if cmd.Flag("format").Value.String() == "pprof" && term.IsTerminal(int(os.Stdout.Fd())) {
			return errors.New("pprof is a binary format; send it to a file, as in > profile.pb.gz")
		}
		return nil
	}
}
