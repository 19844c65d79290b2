package attribute

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// NoSource names the row of the stacks that have no line of C.
const NoSource = "[no source]"

// sourceLines charges each stack to one line, with all that the line calls. That is the innermost
// line of an extension, as its author can change no other. Without one it is the innermost of all.
type sourceLines struct {
	under string
	texts map[*profile.Profile]map[record.Line]record.SourceLine
	// repeated has the statements that stand on several lines of one profile.
	repeated map[statement]bool
	rows     map[rowKey]*lineRow
}

// statement finds a line again in another revision, where its number may differ.
type statement struct{ file, function, text string }

type lineRow struct {
	record.Detail
	weight  float64
	callees map[string]float64
}

func newSourceLines(under string, profiles []*profile.Profile) *sourceLines {
	s := &sourceLines{
		under:    under,
		texts:    map[*profile.Profile]map[record.Line]record.SourceLine{},
		repeated: map[statement]bool{},
		rows:     map[rowKey]*lineRow{},
	}
	for _, p := range profiles {
		s.texts[p] = record.SourceLinesOf(p)
		numbers := map[statement]int64{}
		w := newWalker(p)
		w.inlined = true
		for _, l := range p.Location {
			for _, f := range w.at(l) {
				st := statement{f.line.File, f.name, s.texts[p][f.line].Text}
				if number, seen := numbers[st]; seen && number != f.line.Number {
					s.repeated[st] = true
				}
				numbers[st] = f.line.Number
			}
		}
	}
	return s
}

func (s *sourceLines) group(t *totals, by Label) {
	texts := s.texts[t.profile]
	t.group(by, true, func(_ *profile.Sample, stack []frame, weight float64, add func(rowKey, string)) {
		stack = below(stack, s.under)
		at := innermost(stack, func(f frame) bool { return texts[f.line].InExtension })
		if at < 0 {
			at = innermost(stack, func(f frame) bool { return f.line.File != "" && f.line.Number > 0 })
		}
		if at < 0 {
			if len(stack) > 0 {
				add(rowKey{name: NoSource}, NoSource)
			}
			return
		}
		f := stack[at]
		line := texts[f.line]
		name := lineName(f.line)
		key := rowKey{name: name + "\x00" + line.Text}
		if line.Text != "" && len(s.texts) > 1 && !s.repeated[statement{f.line.File, f.name, line.Text}] {
			key.name = f.line.File + "\x00" + f.name + "\x00" + line.Text
		}
		add(key, name)
		if s.rows[key] == nil {
			s.rows[key] = &lineRow{
				Detail:  record.Detail{Function: f.portable, Text: line.Text, InExtension: line.InExtension},
				callees: map[string]float64{},
			}
		}
		s.rows[key].weight += weight
		if at+1 < len(stack) {
			s.rows[key].callees[stack[at+1].identity] += weight
		}
	})
}

func innermost(stack []frame, is func(frame) bool) int {
	for i, f := range slices.Backward(stack) {
		if is(f) {
			return i
		}
	}
	return -1
}

func (s *sourceLines) detail(key rowKey) record.Detail {
	const notableCallee = 0.2 // of its line
	row := s.rows[key]
	if row == nil {
		return record.Detail{}
	}
	detail := row.Detail
	for _, callee := range heaviestFirst(row.callees) {
		if row.callees[callee] >= notableCallee*row.weight {
			detail.Callees = append(detail.Callees, callee)
		}
	}
	return detail
}

func heaviestFirst(weights map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
}

// doubtLines says how to get the lines that a view by source lacks.
func doubtLines(t *totals, view record.View) []record.Diagnostic {
	const notable = 0.2
	rows := t.by[Label(view.By)]
	var all float64
	for _, r := range rows {
		all += r.weight
	}
	without := rows[rowKey{name: NoSource}]
	if view.By != record.BySource || without == nil || without.weight < notable*all {
		return nil
	}
	doubt := record.Diagnostic{
		Code: record.NoLines,
		Text: fmt.Sprintf("%.0f%% of the time is in code without debug information", 100*without.weight/all),
		Fix: "for the server's lines, measure with --pg src:DIR or on a build configured with " +
			"--enable-debug and not stripped, and for an extension's, with --extension DIR",
	}
	if !record.IsOwnRecording(t.profile) {
		doubt.Text = fmt.Sprintf("%.0f%% of the profile has no lines of C", 100*without.weight/all)
		doubt.Fix = "lines come only with a pprof file, or with a run of splab compare that has " +
			"--pg src:DIR or --extension DIR"
	}
	return []record.Diagnostic{doubt}
}
