package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"splab/lab"
)

func learnCommand() *cobra.Command {
	var opts lab.LearnOptions
	cmd := &cobra.Command{
		Use:   "learn [LESSON]",
		Short: "Learn about SPI and PL/pgSQL on a live server",
		Long: `List the lessons, or take one, by its number or name. A lesson shows a little of splab's own
C and SQL, asks for a prediction, measures for under 20 seconds, and explains your result from
your own profile. It waits for you only on a terminal.

LESSON can also be a FILE.md of your own, with its experiment in FILE.toml.`,
		Example: `  splab learn
  splab learn 1
  splab learn plans --pg conda:13
  splab learn 2 --format html > life-of-a-row.html`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && cmd.Flags().Changed("format") && opts.Format != "text" {
				return errors.New("a handout is of one lesson; name it, as in `splab learn 1 --format " +
					opts.Format + "`")
			}
			return cobra.MaximumNArgs(1)(cmd, args)
		},
		ValidArgsFunction: completeLessons,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listLessons()
			}
			if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
				opts.Answers = os.Stdin
			}
			opts.Width, opts.Height, _ = term.GetSize(int(os.Stdout.Fd()))
			opts.Color = useColor()

			progress := newProgress()
			defer progress.finish()
			opts.Progress = func(news lab.Progress) {
				if news == (lab.Progress{}) {
					progress.finish()
				} else {
					progress.show(news)
				}
			}
			return lab.Learn(cmd.Context(), os.Stdout, args[0], opts)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&opts.Server, "pg", "", "the `SERVER`, as for splab compare")
	flags.StringArrayVar(&opts.Set, "set", nil, "a parameter of the lesson's experiment, as `PARAM=V`")
	flags.DurationVar(&opts.Time, "time", 0, "the timing budget, a `DURATION` (default the lesson's)")
	choiceFlag(cmd, &opts.Profile, "profile", "the sampler", "auto", "perf", "self", "off")
	flags.StringVar(&opts.Out, "out", "", "a new `DIR` for the run (default splab-runs/TIME-LESSON)")
	choiceFlag(cmd, &opts.Format, "format", "one of", lab.LessonFormats()...)
	return cmd
}

func listLessons() error {
	all, err := lab.Lessons()
	if err != nil {
		return err
	}
	var text strings.Builder
	text.WriteString("What SPI does for each row, why it costs what it does, and which API to use.\n\n")
	for _, l := range all {
		fmt.Fprintf(&text, "%2d  %s\n    %s\n", l.Number, l.Title, l.Summary)
	}
	_, err = fmt.Fprintln(os.Stdout,
		text.String()+"\nEach takes about four minutes. Start with: splab learn 1\n"+
			"If you write PL/pgSQL and not C, start with: splab learn 8")
	return err
}

func completeLessons(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var numbers []string
	if all, _ := lab.Lessons(); len(args) == 0 {
		for _, l := range all {
			numbers = append(numbers, fmt.Sprintf("%d\t%s", l.Number, l.Title))
		}
	}
	return numbers, cobra.ShellCompDirectiveDefault
}
