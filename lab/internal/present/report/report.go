// Package report writes runs, summaries, explanations and diffs in every format.
//
// Formats for people share one source: package story decides what is said, as a
// doc.Doc, and packages plain and web lay that out. Formats for programs are
// written here, straight from the record, one file each.
package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis"
	"splab/lab/internal/fault"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/doc/plain"
	"splab/lab/internal/present/report/story"
	"splab/lab/internal/record"
)

// Options adjust a report.
type Options struct {
	Color bool // use ANSI colours in the text format
	// Full has all that was measured, as a page always does.
	Full bool
	// Dir is where the run is saved.
	Dir string
	// Advise, if not nil, is told what a report for others leaves out because it is for the sender.
	Advise func(string)
}

// Profiles loads the profile of a result that has one.
type Profiles func(*record.Result) (*profile.Profile, error)

// format says how one format writes each kind of report. A nil function is a kind
// that it does not have.
type format struct {
	name        string
	run         func(io.Writer, *record.Run, Profiles, Options) error
	summary     func(io.Writer, analysis.Summary, Options) error
	explanation func(io.Writer, record.Explanation, *profile.Profile, Options) error
	diff        func(io.Writer, profileDiff, Options) error
	// bare marks a format that has no place for warnings.
	bare bool
	// whole marks one that has the stacks themselves, and so no view of them.
	whole bool
}

// profileDiff is a diff and the two profiles that it compares.
type profileDiff struct {
	record.Diff
	base, next *profile.Profile
}

// formats begins with the default.
var formats = []format{
	laidOut("text", false, func(w io.Writer, d doc.Doc, opts Options) error {
		return plain.Text(w, d, plain.Terminal{Width: plain.ReportWidth, Color: opts.Color})
	}),
	laidOut("email", true, func(w io.Writer, d doc.Doc, _ Options) error { return plain.Email(w, d) }),
	laidOut("markdown", true, func(w io.Writer, d doc.Doc, _ Options) error { return plain.Markdown(w, d) }),
	{name: "html", run: runPage, summary: summaryPage, explanation: explanationPage, diff: diffPage},
	{name: "json", run: runJSON, summary: summaryJSON, explanation: explanationJSON, diff: diffJSON},
	{name: "csv", run: runCSV, summary: summaryCSV, explanation: explanationCSV, diff: diffCSV, bare: true},
	{name: "benchstat", run: writeBenchstat, summary: summaryBenchstat, bare: true},
	{name: "pprof", explanation: writeProfile, diff: writeDiffProfile, bare: true, whole: true},
	{name: "folded", explanation: writeFolded, diff: writeDiffFolded, bare: true, whole: true},
}

// laidOut is a format that is one layout of the story. If it is sent, its readers are elsewhere.
func laidOut(name string, sent bool, layOut func(io.Writer, doc.Doc, Options) error) format {
	style := func(opts Options) story.Style {
		return story.Style{Full: opts.Full, Sent: sent, ShowsRows: !sent, Dir: opts.Dir}
	}
	write := func(w io.Writer, d doc.Doc, opts Options) error {
		err := layOut(w, d, opts)
		for _, advice := range d.Advice {
			if opts.Advise != nil {
				opts.Advise(advice)
			}
		}
		return err
	}
	return format{
		name: name,
		run: func(w io.Writer, run *record.Run, _ Profiles, opts Options) error {
			return write(w, story.Run(run, style(opts)), opts)
		},
		summary: func(w io.Writer, s analysis.Summary, opts Options) error {
			return write(w, story.Summary(s, style(opts)), opts)
		},
		explanation: func(w io.Writer, e record.Explanation, _ *profile.Profile, opts Options) error {
			return write(w, story.Explanation(e, style(opts)), opts)
		},
		diff: func(w io.Writer, d profileDiff, opts Options) error {
			return write(w, story.Diff(d.Diff, style(opts)), opts)
		},
	}
}

// RunFormats names the formats of Run, the default first.
func RunFormats() []string { return names(func(f format) bool { return f.run != nil }) }

// ProfileFormats names those of Explanation and Diff.
func ProfileFormats() []string { return names(func(f format) bool { return f.diff != nil }) }

func names(has func(format) bool) []string {
	var list []string
	for _, f := range formats {
		if has(f) {
			list = append(list, f.name)
		}
	}
	return list
}

// find takes an empty name for the default.
func find(name string, valid []string) (format, error) {
	name = cmp.Or(name, valid[0])
	if !slices.Contains(valid, name) {
		return format{}, fault.Inputf("unknown format %q; %s", name, fault.Suggest(name, valid))
	}
	return formats[slices.IndexFunc(formats, func(f format) bool { return f.name == name })], nil
}

// CheckProfileFormat refuses what Explanation and Diff would, before a profile is read.
func CheckProfileFormat(name string, view record.View) error {
	f, err := find(name, ProfileFormats())
	if f.whole && view.By != "" {
		return fault.Inputf("the format %s has whole stacks, and so takes no --by or --under; "+
			"for rows, use json or csv", name)
	}
	return err
}

// ShowsWarnings reports whether a format of Explanation and Diff has a place for them.
func ShowsWarnings(name string) bool {
	f, _ := find(name, ProfileFormats())
	return !f.bare
}

// Run writes a run. Only the html format calls profiles, and one that cannot be
// loaded is a warning there.
func Run(w io.Writer, name string, run *record.Run, profiles Profiles, opts Options) error {
	f, err := find(name, RunFormats())
	if err != nil {
		return err
	}
	return f.run(w, run, profiles, opts)
}

// SoFar gives the table of a run that is still being timed, narrow enough for any usual terminal.
func SoFar(run *record.Run) string {
	const width = 79
	var text strings.Builder
	_ = plain.Text(&text, story.SoFar(run), plain.Terminal{Width: width}) // which a Builder cannot fail
	return strings.Trim(text.String(), "\n")
}

// Summary writes several runs as one, in any format of Run.
func Summary(w io.Writer, name string, s analysis.Summary, opts Options) error {
	f, err := find(name, RunFormats())
	if err != nil {
		return err
	}
	return f.summary(w, s, opts)
}

// Explanation writes e, which describes p.
func Explanation(w io.Writer, name string, e record.Explanation, p *profile.Profile, opts Options) error {
	f, err := find(name, ProfileFormats())
	if err != nil {
		return err
	}
	return f.explanation(w, e, p, opts)
}

// Diff writes d, which compares the profiles base and next.
func Diff(w io.Writer, name string, d record.Diff, base, next *profile.Profile, opts Options) error {
	f, err := find(name, ProfileFormats())
	if err != nil {
		return err
	}
	return f.diff(w, profileDiff{Diff: d, base: base, next: next}, opts)
}
