// Package experiment turns TOML and SQL files into a checked plan. Every
// mistake that can be found without a server is found here.
package experiment

import (
	"io"
	"time"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
	"splab/lab/internal/secret"
	"splab/lab/options"
)

// Answers says what to do when variants answer differently.
type Answers int

// The policies on answers.
const (
	// MustBeEqual is ShouldBeEqual, but nothing is timed if two variants give other last answers.
	MustBeEqual Answers = iota
	// ShouldBeEqual has answers and data compared, and any difference reported.
	ShouldBeEqual
	// MayDiffer has nothing compared.
	MayDiffer
)

// answersWords are the values of --answers, and of the key answers.
var answersWords = map[string]Answers{"equal": MustBeEqual, "any": MayDiffer}

// Restore says when each sample gets fresh data.
type Restore = string

// The values of --restore.
const (
	// RestoreAuto does so where one execution changes what the next one does.
	RestoreAuto Restore = "auto"
	RestoreOn   Restore = "on"
	RestoreOff  Restore = "off"
)

// The ways to send a statement, named as in pgbench.
const (
	Simple   = "simple"
	Extended = "extended"
	Prepared = "prepared"
)

// Extension is the name by which a variant requires splab's own functions.
const Extension = "spi_test"

// DefaultTime is the budget when neither the command line nor the experiment gives one.
const DefaultTime = 20 * time.Second

// Plan is an experiment with all choices made.
type Plan struct {
	Name, Title, Notes string
	Unit               string
	PublishedBy        string
	Baseline, Focus    string // variants
	Answers            Answers
	Tolerance          float64       // relative, for floats in answers and data
	Ignore             []string      // --ignore
	Time               time.Duration // zero when the file gives no budget
	Restore            Restore       // empty when neither the file nor the command line says
	Counts             bool
	ShowCounts         []record.Count
	Params, Swept      []string
	// Survey says that the variants are unrelated jobs, each compared only with itself on another build.
	Survey bool
	// Steady says that no variant has a rare cost or puts work off, so that a few executions tell its time.
	Steady bool
	// IsBuiltIn is set for an experiment that comes with splab.
	IsBuiltIn bool
	// Optional are the variants that run only when they are asked for.
	Optional []string
	// Named are the variants that the command line asks for by name, and NotChosen those that do not run.
	Named, NotChosen []string
	// Settings are those that all variants share.
	Settings map[string]string
	// Variants has each variant at the first point of the sweep, then each at the next.
	Variants    []Variant
	Diagnostics []record.Diagnostic
	// Variables names psql's that any script refers to.
	Variables []string
	// Secrets names the variables and parameters that hold passwords.
	Secrets  secret.Variables
	Mentions Mentions
	// AllowOutsideWrites is as in Choices. outsideWrite is the error for a statement that needs it.
	AllowOutsideWrites bool
	outsideWrite       error
	// Files are the sources, by the name to save them under.
	Files map[string]*io.SectionReader
	// opened are all the user's files, by path.
	opened map[string]*io.SectionReader
	// unopened are the paths of the files that \copy reads, and of the dumps that are directories.
	unopened []string
}

// Variant is one way of doing the job, with the parameters of one point filled in.
// On a build it gives a result.
type Variant struct {
	Name, Description string
	Point             record.Point
	Params            map[string]string
	Published         float64
	Units             float64
	Rate              string // names units per second, where that is worth showing
	// Covers are the categories of cost that its author says it exercises.
	Covers []string

	Requires   []string
	MinVersion int
	// Settings are those that differ between sweep points.
	Settings map[string]string

	// Setup makes its data, starting with Vars. What follows that comes from [Variant.Scripts].
	Setup       []*Step
	Vars        sqlscript.Vars
	written     written
	sharedReset int // how much of written.reset is --reset's
	// FromSQL is set on a variant of a plain SQL file, and Marked if the user said
	// which part of that to time.
	FromSQL, Marked bool

	Repeat   int // executions of SQL in a sample
	Copies   int // of SQL in one message; 0 sends each statement alone
	Warmup   int // untimed samples on each new backend; 0 lets splab choose
	Protocol string
	Random   []Random

	// Clients is zero unless pgbench runs it. Pgbench is then its script, or nil if it is plain SQL.
	Clients int
	Pgbench *PgbenchScript
}

// Random is a ${Name} in Variant.SQL that is drawn afresh for each execution.
type Random struct {
	Name      string
	Low, High int64 // both included
}

// Choices are what the command line adds to an experiment.
type Choices = options.Options
