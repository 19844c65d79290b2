package sqlscript

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// hiddenUses finds the temporary tables that a statement may change from inside
// code: its own, or that of a routine which the script has created. Names are
// looked up word by word, so that a long script takes linear time.
type hiddenUses struct {
	tables   map[string]string   // by mention
	routines map[string][]string // the definitions of each, by mention
	// cleared counts the definitions of each routine that mention none of tables.
	cleared map[string]int
}

func newHiddenUses() hiddenUses {
	return hiddenUses{tables: map[string]string{}, routines: map[string][]string{}, cleared: map[string]int{}}
}

func (h hiddenUses) clone() hiddenUses {
	return hiddenUses{
		tables: maps.Clone(h.tables), routines: maps.Clone(h.routines), cleared: maps.Clone(h.cleared),
	}
}

func (h hiddenUses) noteTable(name string) {
	h.tables[mention(name)] = name
	clear(h.cleared)
}

func (h hiddenUses) noteRoutine(statement Statement) {
	if !statement.CreatesRoutine() {
		return
	}
	for _, part := range statement.qualifiedName() {
		name := mention(part)
		h.routines[name] = append(h.routines[name], statement.Text)
	}
}

// by returns a table that statement may use so, or "".
func (h hiddenUses) by(statement Statement) string {
	if len(h.tables) == 0 || !statement.BeginsAny("do", "with", "select", "call") {
		return ""
	}
	if statement.BeginsAny("do", "with") || statement.Gexec {
		if table := h.tableIn(statement.Text); table != "" {
			return table
		}
	}
	for word := range words(statement.Text) {
		for _, definition := range h.routines[word][h.cleared[word]:] {
			if table := h.tableIn(definition); table != "" {
				return table
			}
			h.cleared[word]++
		}
	}
	return ""
}

func (h hiddenUses) tableIn(code string) string {
	for word := range words(code) {
		if table := h.tables[word]; table != "" {
			return table
		}
	}
	return ""
}

// words gives the runs of letters and digits in code of any language, in lower case.
func words(code string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.ToLower(code), func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// mention is the word to look for a name by: of a quoted name with several, the longest.
func mention(name string) string {
	return slices.MaxFunc(append(slices.Collect(words(name)), ""), func(a, b string) int {
		return len(a) - len(b)
	})
}
