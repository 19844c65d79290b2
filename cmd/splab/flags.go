package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"splab/lab/options"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value *string
	valid []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "WORD" }

func (c choice) Set(value string) error {
	if !slices.Contains(c.valid, value) {
		return fmt.Errorf("choose from %s", strings.Join(c.valid, ", "))
	}
	*c.value = value
	return nil
}

// choiceFlag adds a flag whose default is the first of valid.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, valid ...string) {
	*value = valid[0]
	cmd.Flags().Var(choice{value, valid}, name, usage+": "+strings.Join(valid, ", "))
	complete(cmd, name, cobra.FixedCompletions(valid, cobra.ShellCompDirectiveNoFileComp))
}

// optionalPercent is a flag whose value is nil unless it is given.
type optionalPercent struct {
	options.Percent
	value **float64
}

func (p *optionalPercent) Set(text string) error {
	*p.value = (*float64)(&p.Percent)
	return p.Percent.Set(text)
}

// addFlag takes a flag's default from its field.
func addFlag(cmd *cobra.Command, flag options.Flag) {
	flags := cmd.Flags()
	switch value := flag.Value.(type) {
	case *string:
		if flag.Words != nil {
			choiceFlag(cmd, value, flag.Name, flag.Usage, flag.Words...)
		} else {
			flags.StringVar(value, flag.Name, *value, flag.Usage)
		}
	case *[]string:
		flags.StringArrayVar(value, flag.Name, *value, flag.Usage)
	case *options.List:
		flags.StringSliceVar((*[]string)(value), flag.Name, *value, flag.Usage)
	case *[]int:
		flags.IntSliceVar(value, flag.Name, *value, flag.Usage)
	case *bool:
		flags.BoolVar(value, flag.Name, *value, flag.Usage)
	case *int:
		flags.IntVar(value, flag.Name, *value, flag.Usage)
	case *int64:
		flags.Int64Var(value, flag.Name, *value, flag.Usage)
	case *float64:
		flags.Float64Var(value, flag.Name, *value, flag.Usage)
	case *time.Duration:
		flags.DurationVar(value, flag.Name, *value, flag.Usage)
	case *options.Percent:
		flags.Var(value, flag.Name, flag.Usage)
	case **float64:
		flags.Var(&optionalPercent{value: value}, flag.Name, flag.Usage)
	}
}

func complete(cmd *cobra.Command, flag string, with cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, with)) // fails only on a misspelt flag
}

// isTerminal reports whether file is a terminal that can redraw a line.
func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// useColor reports whether reports on standard output should be coloured.
func useColor() bool { return isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" }
