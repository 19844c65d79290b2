package story

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// This file shows what each variant runs.

// elided stands for lines that are left out.
const elided = "..."

// listing is a variant as a psql script.
type listing struct {
	result               *record.Result
	before, timed, after []string
}

func linesOf(sql string) []string {
	var lines []string
	for line := range strings.Lines(sql) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// needsNoSemicolon matches a line that has one, or ends in a command or a comment.
var needsNoSemicolon = regexp.MustCompile(`;$|\\|--`)

// statementsOf puts back the last semicolon, which the record leaves out.
func statementsOf(sql string) []string {
	lines := linesOf(sql)
	if n := len(lines) - 1; n >= 0 && !needsNoSemicolon.MatchString(lines[n]) {
		lines[n] += ";"
	}
	return lines
}

func newListing(res *record.Result) listing {
	l := listing{
		result: res,
		before: slices.Concat(linesOf(res.Preparation), statementsOf(res.Session), statementsOf(res.Reset)),
		timed:  statementsOf(res.SQL),
		after:  statementsOf(res.After),
	}
	unseen := map[string]string{}
	for name, value := range res.Settings {
		if !strings.Contains(strings.ToLower(strings.Join(l.before, "\n")), name) {
			unseen[name] = value
		}
	}
	if len(unseen) > 0 {
		l.before = slices.Insert(l.before, 0, "-- with "+settings(unseen))
	}
	return l
}

// sending reads "-- prepared protocol; 500 times in a sample", or is empty.
func sending(s *record.Sending) string {
	if s == nil {
		return ""
	}
	parts := []string{s.Protocol + " protocol"}
	if s.Copies > 1 {
		parts = append(parts, counted(s.Copies, "copy")+" in one message")
	}
	if s.Repeat > 1 {
		parts = append(parts, counted(s.Repeat, "time")+" in a sample")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Random)) {
		parts = append(parts,
			fmt.Sprintf("random %s from %d to %d", name, s.Random[name][0], s.Random[name][1]))
	}
	return "-- " + strings.Join(parts, "; ")
}

func (l listing) String() string {
	lines := slices.Clone(l.before)
	if len(l.before)+len(l.after) > 0 {
		lines = append(lines, `\timing on`)
	}
	lines = slices.Concat(lines, linesOf(sending(l.result.Sending)), l.timed)
	if len(l.after) > 0 {
		lines = append(append(lines, `\timing off`), l.after...)
	}
	return strings.Join(lines, "\n")
}

// listings has each variant once; in a sweep, at its first point.
func (r *run) listings() []listing {
	var all []listing
	for i := range r.Results {
		res := &r.Results[i]
		isSeen := func(l listing) bool { return l.result.Variant == res.Variant }
		if !slices.ContainsFunc(all, isSeen) && strings.TrimSpace(res.SQL) != "" {
			all = append(all, newListing(res))
		}
	}
	return all
}

// among shortens each part to limit lines, at the cost of those that the set-up has, or all the listings.
func (l listing) among(all []listing, setup []string, limit int) listing {
	shorten := func(part func(listing) []string) []string {
		return telltale(part(l), limit, func(line string) bool {
			lacks := func(other listing) bool { return !slices.Contains(part(other), line) }
			return slices.Contains(setup, line) || len(all) > 1 && !slices.ContainsFunc(all, lacks)
		})
	}
	return listing{
		result: l.result,
		before: shorten(func(l listing) []string { return l.before }),
		timed:  shorten(func(l listing) []string { return l.timed }),
		after:  shorten(func(l listing) []string { return l.after }),
	}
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

// setupListing prefers the lines that a variant replaces.
func (r *run) setupListing(limit int, replaced []string) []doc.Listing {
	lines := telltale(linesOf(r.Setup), limit, func(line string) bool {
		return len(replaced) > 0 && !slices.Contains(replaced, line)
	})
	if lines == nil {
		return nil
	}
	return []doc.Listing{{Caption: "Set-up", Language: "sql", Code: strings.Join(lines, "\n")}}
}

// variants shows the set-up and each variant.
func (r *run) variants() []doc.Block {
	const mostLines = 40
	var blocks []doc.Block
	for _, l := range r.setupListing(mostLines, nil) {
		blocks = append(blocks, l)
	}
	all := r.listings()
	for _, l := range all {
		blocks = append(blocks, doc.Listing{
			Caption:  join(": ", r.named(l.result), l.result.Description),
			Language: "sql",
			Code:     l.among(all, nil, mostLines).String(),
		})
	}
	return blocks
}

// differences is variants for a mail. The more there are, the less it has of each.
func (r *run) differences() []doc.Block {
	const (
		setupLines = 3
		allLines   = 10 // of one part of all the variants
		mostInSQL  = 4
	)
	all := r.listings()
	setup := linesOf(r.Setup)
	var excerpts doc.Excerpts
	if !r.Survey { // whose set-up is mostly that of other workloads
		excerpts = r.setupListing(setupLines, replaced(setup, all))
	}
	for _, l := range all {
		excerpt := doc.Listing{Caption: l.result.Variant, Language: "sql"}
		if len(all) > mostInSQL && l.result.Description != "" {
			excerpt.Code = "-- " + l.result.Description
		} else {
			excerpt.Code = l.among(all, setup, max(2, allLines/len(all))).String()
		}
		excerpts = append(excerpts, excerpt)
	}
	if excerpts == nil {
		return nil
	}
	if len(r.Swept) > 0 && len(all) > 0 {
		return []doc.Block{doc.Paragraph("At " + string(r.KeyOf(all[0].result).Point) + ":"), excerpts}
	}
	return []doc.Block{excerpts}
}
