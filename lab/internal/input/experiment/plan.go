// Package experiment turns TOML and SQL files into a checked plan. Every
// mistake that can be found without a server is found here.
package experiment

import (
	"time"

	"splab/lab/internal/input/sqlscript"
)

// Answers says what to do when variants answer differently.
type Answers int

// The policies on answers.
const (
	MustBeEqual Answers = iota
	ShouldBeEqual
	MayDiffer
)

// The ways to send a statement, named as in pgbench.
const (
	Simple   = "simple"
	Extended = "extended"
	Prepared = "prepared"
)

// Extension is the name by which a variant requires splab's own functions.
const Extension = "spi_test"

// Plan is an experiment with all choices made.
type Plan struct {
	Name, Title, Notes string
	Unit               string
	PublishedBy        string
	Baseline, Focus    string // variants
	Answers            Answers
	Tolerance          float64       // relative, for floats in answers
	Time               time.Duration // zero when the file gives no budget
	Counts             bool
	ShowCounts         []string
	Params, Swept      []string
	// Optional are the variants that run only when they are asked for.
	Optional []string
	// Named are the variants that the command line asks for by name.
	Named []string
	// Settings are those that all cases share.
	Settings map[string]string
	// Cases go by sweep point, then by variant.
	Cases    []Case
	Warnings []string
	// Files are the sources, by the name to save them under.
	Files map[string]string
}

// Case is one variant at one set of parameter values.
type Case struct {
	Variant, Description string
	// Point is ",param=value" for each swept parameter.
	Point     string
	Params    map[string]string
	Published float64
	Units     float64
	Rate      string // names units per second, where that is worth showing

	Requires   []string
	MinVersion int
	// Settings are those that differ between sweep points.
	Settings map[string]string

	// Shared runs once in a database for all cases that have the same Shared.
	Shared       sqlscript.Script
	SharedDigest string // equal where Shared is
	// Isolated cases get a copy of that database, and run Setup there.
	Isolated bool
	Setup    sqlscript.Script
	Session  sqlscript.Script // on each connection
	Reset    sqlscript.Script // untimed, before each sample
	SQL      sqlscript.Script // timed
	Check    sqlscript.Script // untimed; if there is one, its rows are the answer
	After    sqlscript.Script // untimed, after each sample

	Repeat   int // executions of SQL in a sample
	Copies   int // of SQL in one message; 0 sends each statement alone
	Warmup   int // untimed samples on each new backend; 0 lets splab choose
	Protocol string
	Random   []Random
}

// Random is a ${Name} in Case.SQL that is drawn afresh for each execution.
type Random struct {
	Name      string
	Low, High int64 // both included
}

// Choices are what the command line adds to an experiment.
type Choices struct {
	Variants []string // empty for the default ones; "all" for all
	Baseline string
	Set      []string // PARAM=V[,V...]
	Settings []string // GUC=VALUE
	// These three are for plain SQL files.
	Setup, Reset string
	Units        float64
}
