package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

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

func complete(cmd *cobra.Command, flag string, with cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, with)) // fails only on a misspelt flag
}

// percent is a flag such as 2%, kept as a fraction.
type percent float64

func (p *percent) Type() string { return "PERCENT" }

func (p *percent) String() string {
	if *p == 0 {
		return "0"
	}
	return strconv.FormatFloat(100*float64(*p), 'g', 6, 64) + "%"
}

func (p *percent) Set(text string) error {
	// Without the sign, 0.02 could mean either 2% or a fiftieth of one.
	number, signed := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) || !signed && value != 0 {
		return errors.New("write a percentage with its sign, such as 2%")
	}
	*p = percent(value / 100)
	return nil
}

// isTerminal reports whether file is a terminal that can redraw a line.
func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// useColor reports whether reports on standard output should be coloured.
func useColor() bool { return isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" }
