package story

import (
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// This file shows a mail's reader the SQL: all of it if it is short, and else the lines that differ.

// mostWholeLines is how many lines of the set-up, or of one part of all variants together, a mail has whole.
const mostWholeLines = 24

// differences is variants for a mail. If it leaves any line out, it says where the whole is.
func (r *run) differences() (blocks []doc.Block) {
	const mostInSQL = 4
	all := r.listings()
	setup := withoutBlanks(excerptLines(r.Setup))
	var excerpts doc.Excerpts
	isCut := false
	if len(setup) > 0 && !r.Survey { // whose set-up is mostly that of other workloads
		lines := shortSetup(setup, all)
		excerpts = append(excerpts, setupListing(lines))
		isCut = slices.Contains(lines, elided)
	}
	beginsFile := func(l listing) bool { return l.follows == "" }
	isOneFile := len(all) > 1 && !slices.ContainsFunc(all[1:], beginsFile)
	for _, l := range all {
		if isOneFile {
			l.follows = ""
		}
		excerpt := doc.Listing{Caption: l.result.Variant, Language: "sql", Code: l.among(all, setup).String()}
		isDescribed := len(all) > mostInSQL && l.result.Description != ""
		if isDescribed {
			excerpt.Code = "-- " + l.result.Description
		}
		excerpts = append(excerpts, excerpt)
		isCut = isCut || isDescribed || slices.Contains(linesOf(excerpt.Code), elided)
	}
	if excerpts == nil {
		return nil
	}
	if len(r.Swept) > 0 && len(all) > 0 {
		blocks = append(blocks, doc.Paragraph("At "+string(r.KeyOf(all[0].result).Point)+":"))
	}
	blocks = append(blocks, excerpts)
	var notes []string
	if isOneFile {
		notes = append(notes, "Each of these runs after those above it.")
	}
	if isCut || r.Survey {
		notes = append(notes, r.whereTheWholeIs())
	}
	if notes != nil {
		blocks = append(blocks, doc.Paragraph(join(" ", notes...)))
	}
	return blocks
}

func (r *run) whereTheWholeIs() string {
	if r.Script == "" {
		return "The whole of the set-up and the SQL is in the experiment that the command below names."
	}
	return "The whole of the set-up and the SQL is in the attached " + record.ScriptFile + "."
}

func withoutBlanks(lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" })
}

// shortSetup keeps of a long set-up its first lines, or else those that a variant replaces.
func shortSetup(setup []string, all []listing) []string {
	const fewLines = 3
	if len(setup) <= mostWholeLines {
		return setup
	}
	rewritten := replaced(setup, all)
	return telltale(setup, fewLines, func(line string) bool {
		return len(rewritten) > 0 && !slices.Contains(rewritten, line)
	})
}

// among shortens each part that is long in all the listings together, at the cost of the lines that the
// set-up has, or all the listings. The more listings there are, the less it keeps of each.
func (l listing) among(all []listing, setup []string) listing {
	const linesOfAll = 10
	shorten := func(part func(listing) []string) []string {
		total := 0
		for _, other := range all {
			total += len(withoutBlanks(part(other)))
		}
		if total <= mostWholeLines {
			return withoutBlanks(part(l))
		}
		return telltale(withoutBlanks(part(l)), max(2, linesOfAll/len(all)), func(line string) bool {
			lacks := func(other listing) bool { return !slices.Contains(part(other), line) }
			return slices.Contains(setup, line) || len(all) > 1 && !slices.ContainsFunc(all, lacks)
		})
	}
	short := l
	short.before = shorten(func(l listing) []string { return l.before })
	short.timed = shorten(func(l listing) []string { return l.timed })
	short.after = shorten(func(l listing) []string { return l.after })
	return short
}

// telltale keeps the first line, and of the others about limit that are not common.
func telltale(lines []string, limit int, isCommon func(string) bool) []string {
	if len(lines) <= limit+1 {
		return lines
	}
	var kept []string
	told := 0
	for i, line := range lines {
		switch {
		case i == 0 || !isCommon(line) && told < limit:
			kept = append(kept, line)
			told++
		case kept[len(kept)-1] != elided:
			kept = append(kept, elided)
		}
	}
	return kept
}

// replaced finds the lines of the set-up that a variant has rewritten, as in a new version of a
// function: short stretches that it lacks, between lines that it has.
func replaced(setup []string, all []listing) []string {
	const longestStretch = 3
	var lines []string
	for _, l := range all {
		last := -1 // of the lines that both have
		for i, line := range setup {
			if !slices.Contains(l.before, line) {
				continue
			}
			if last >= 0 && i-last-1 <= longestStretch {
				lines = append(lines, setup[last+1:i]...)
			}
			last = i
		}
	}
	return lines
}
