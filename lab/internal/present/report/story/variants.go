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
	result *record.Result
	// follows names the variant whose whole listing runs first, as in a file with several timed parts.
	follows string
	// settings has a comment on those that no line of the listing gives.
	settings             []string
	before, timed, after []string
}

// linesOf keeps the blank lines within a script.
func linesOf(sql string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimRight(sql, " \t\r\n")) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" || lines != nil {
			lines = append(lines, line)
		}
	}
	return lines
}

// excerptLines marks the end of a script of which the run may have kept only the beginning.
func excerptLines(excerpt string) []string {
	if len(excerpt) >= record.LongestExcerpt-1 { // less the last line break
		return append(linesOf(excerpt), elided)
	}
	return linesOf(excerpt)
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
		before: slices.Concat(
			excerptLines(res.Preparation), statementsOf(res.Session), statementsOf(res.Reset)),
		timed: statementsOf(res.SQL),
		after: statementsOf(res.After),
	}
	unseen := map[string]string{}
	for name, value := range res.Settings {
		if !strings.Contains(strings.ToLower(strings.Join(l.before, "\n")), name) {
			unseen[name] = value
		}
	}
	if len(unseen) > 0 {
		l.settings = []string{"-- with " + settings(unseen)}
	}
	return l
}

// following leaves out of a listing the earlier one that it begins with, if it does.
func (l listing) following(earlier listing) listing {
	repeated := slices.Concat(earlier.before, earlier.timed)
	if len(l.before) >= len(repeated) && slices.EqualFunc(l.before[:len(repeated)], repeated, isSentAs) {
		l.follows = earlier.result.Variant
		l.before = l.before[len(repeated):]
	}
	return l
}

// isSentAs allows for psql's variables, which a timed line has had filled in.
func isSentAs(written, sent string) bool {
	beforeVariable, _, hasVariable := strings.Cut(written, ":")
	return strings.TrimSuffix(written, ";") == strings.TrimSuffix(sent, ";") ||
		hasVariable && strings.HasPrefix(sent, beforeVariable) && !strings.HasPrefix(sent, beforeVariable+":")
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
	lines := slices.Concat(linesOf(unlessBlank("-- after %s", l.follows)), l.settings, l.before)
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
	for i := len(all) - 1; i > 0; i-- {
		all[i] = all[i].following(all[i-1])
	}
	return all
}

// variants shows the set-up and each variant in full.
func (r *run) variants() (blocks []doc.Block) {
	if lines := excerptLines(r.Setup); lines != nil {
		blocks = append(blocks, setupListing(lines))
	}
	for _, l := range r.listings() {
		blocks = append(blocks, doc.Listing{
			Caption: join(": ", r.named(l.result), l.result.Description), Language: "sql", Code: l.String(),
		})
	}
	return blocks
}

func setupListing(lines []string) doc.Listing {
	return doc.Listing{Caption: "Set-up", Language: "sql", Code: strings.Join(lines, "\n")}
}
