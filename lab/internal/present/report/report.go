// Package report writes runs, explanations and diffs in every format.
//
// Formats for people share one source: package story decides what is said, as
// a doc.Doc, and packages plain and web lay that out. Formats for programs are
// written here, straight from the record, one file each.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/doc/plain"
	"splab/lab/internal/present/report/story"
	"splab/lab/internal/record"
)

// RunFormats are the formats of Run, and ProfileFormats those of Explanation
// and Diff. The first is the default.
var (
	RunFormats     = []string{"text", "email", "markdown", "html", "json", "csv", "benchstat"}
	ProfileFormats = []string{"text", "email", "markdown", "html", "json", "csv", "pprof", "folded"}
)

// Options adjust a report.
type Options struct {
	Color bool // use ANSI colours in the text format
}

// Run writes a run. profiles loads the profile of the named result; only the
// html format calls it, and it may be nil. A profile that cannot be loaded is
// a warning in the report.
func Run(w io.Writer, format string, run *record.Run, profiles func(result string) (*profile.Profile, error), opts Options) error {
	switch format {
	case "json":
		return writeJSON(w, run)
	case "csv":
		return runCSV(w, run)
	case "benchstat":
		return writeBenchstat(w, run)
	case "html":
		return runPage(w, run, profiles)
	}
	return layOut(w, format, RunFormats, story.Run(run), opts)
}

// Section writes one part of a run's report, without a heading, as text, email
// or markdown. It writes nothing if the run has nothing for that part.
//
// The parts are "findings", "ladder" (which in a sweep draws each variant's
// curve and marks its best and worst points), "costs", "gap", "callers",
// "counts", "notes", "skipped", "warnings", "setup" and "variants". The gap
// and the callers are those of run.Focus.
func Section(w io.Writer, format string, run *record.Run, id string, opts Options) error {
	for _, s := range story.Run(run).Sections {
		if s.ID == id {
			return layOut(w, format, RunFormats[:3], doc.Doc{Sections: []doc.Section{{Blocks: s.Blocks}}}, opts)
		}
	}
	return fmt.Errorf("a report has no section %q", id)
}

// Explanation writes e, which describes p.
func Explanation(w io.Writer, format string, e record.Explanation, p *profile.Profile, opts Options) error {
	switch format {
	case "json":
		return writeJSON(w, e)
	case "csv":
		return explanationCSV(w, e)
	case "pprof":
		return writeProfile(w, p)
	case "folded":
		return writeFolded(w, p)
	case "html":
		return explanationPage(w, e, p)
	}
	return layOut(w, format, ProfileFormats, story.Explanation(e), opts)
}

// Diff writes d, which compares the profiles base and next.
func Diff(w io.Writer, format string, d record.Diff, base, next *profile.Profile, opts Options) error {
	switch format {
	case "json":
		return writeJSON(w, d)
	case "csv":
		return diffCSV(w, d)
	case "pprof":
		return writeDiffProfile(w, d, base, next)
	case "folded":
		return writeDiffFolded(w, d, base, next)
	case "html":
		return diffPage(w, d, base, next)
	}
	return layOut(w, format, ProfileFormats, story.Diff(d), opts)
}

func layOut(w io.Writer, format string, known []string, d doc.Doc, opts Options) error {
	switch format {
	case "text", "":
		return plain.Text(w, d, opts.Color)
	case "email":
		return plain.Email(w, d)
	case "markdown":
		return plain.Markdown(w, d)
	}
	return fmt.Errorf("unknown format %q: use one of %s", format, strings.Join(known, ", "))
}

func writeJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}
