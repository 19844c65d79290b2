package lab

import (
	"context"
	"io"

	"splab/lab/internal/driver"
	"splab/lab/internal/present/report"
)

// ProfileOptions adjust Explain and Diff. The zero value writes plain text.
type ProfileOptions struct {
	// Format is one of ProfileFormats.
	Format string
	// Event chooses among the events of a file that has several, such as "cycles".
	Event string
	// By gives other rows than categories and functions: "line", "statement", "node", "wait",
	// "call", "source" or "allocation".
	By string
	// Under keeps only that function and what it calls. By is then "call" unless it is set.
	Under string
	// Color allows ANSI colours.
	Color bool
	// Stdin is read for the profile named "-". Nil means os.Stdin.
	Stdin io.Reader
	// Warn, if not nil, is told of each doubt when the format has no place for it, or for its fix.
	Warn func(warning string)
}

// ProfileFormats lists the formats of Explain and Diff.
func ProfileFormats() []string { return report.ProfileFormats() }

// Explain writes one profile by category and function. It needs no server.
//
// profile is RUN:RESULT, a result in the directory of a saved run (the newest when
// RUN is empty); or a file, or "-", that holds pprof, perf.data, perf script
// output, folded stacks, a flame graph in SVG, or the text of perf report or perf
// top. FILE#N is the Nth table of a text that has several.
func Explain(ctx context.Context, w io.Writer, profile string, opts ProfileOptions) error {
	return driver.Explain(ctx, w, profile, driver.ProfileOptions(opts))
}

// Diff writes how the profile next differs from base, by category, function
// and caller. Both are named as for Explain. If next is empty, base is a text
// with two tables, and those are compared.
func Diff(ctx context.Context, w io.Writer, base, next string, opts ProfileOptions) error {
	return driver.Diff(ctx, w, base, next, driver.ProfileOptions(opts))
}
