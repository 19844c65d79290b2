package story

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file tells of calls: a tree of them, and those that cause a gap.

// causes reads "84% of the gap is under fmgr_sql, a SQL function that was not inlined".
// After a place in the SQL, it leaves out the calls that only lead there.
func causes(d record.Diff, afterPlace bool) string {
	var clauses []string
	for _, c := range d.Causes {
		if afterPlace && slices.ContainsFunc(c.Functions, leadsToPlace) {
			continue
		}
		const nearlyAll = 0.995
		part := number.Percent(c.Share, 0)
		if c.Share >= nearlyAll {
			part = "all"
		}
		if len(clauses) == 0 {
			part = strings.ToUpper(part[:1]) + part[1:] + " of the gap"
		}
		functions := and(c.Functions)
		if slices.ContainsFunc(c.Functions, record.Symbol.IsInferred) {
			functions += " (inferred)"
		}
		clauses = append(clauses, join(", ", part+" is under "+functions, c.Meaning))
	}
	return strings.Join(clauses, "; ")
}

func leadsToPlace(function record.Symbol) bool {
	name := function.Bare()
	return name == "plpgsql_exec_function" || name == "ExecScan" ||
		strings.HasPrefix(name, "SPI_execute_plan")
}

// branch is a row of a tree as it is drawn.
type branch struct {
	row    int // its index
	prefix string
}

// callTree is the calls that have been chosen to be drawn. Calls come heaviest first, and are known
// by their index.
type callTree struct {
	calls    []record.Detail
	byID     map[int]int
	roots    []int   // sorted
	children [][]int // of each call, sorted
	depths   []int   // of each chosen call; a root's is 0
	size     int
	// chain is as much of the trunk as is known, with the call that it leads to.
	chain []int
}

func newCallTree(calls []record.Detail) *callTree {
	t := &callTree{
		calls: calls, byID: map[int]int{},
		children: make([][]int, len(calls)), depths: make([]int, len(calls)),
	}
	for row, c := range calls {
		t.byID[c.ID] = row
	}
	return t
}

// choose adds a call and its callers.
func (t *callTree) choose(row int) {
	parent, isCalled := t.byID[t.calls[row].Parent]
	siblings := &t.roots
	if isCalled {
		siblings = &t.children[parent]
	}
	at, isChosen := slices.BinarySearch(*siblings, row)
	if isChosen {
		return
	}
	*siblings = slices.Insert(*siblings, at, row)
	t.size++
	if isCalled {
		t.choose(parent)
		t.depths[row] = t.depths[parent] + 1
	}
	t.chain = t.chain[:min(len(t.chain), t.depths[row])]
}

// draw appends some siblings and the calls below them. A call that has siblings is marked
// with +, and one that has none goes straight below its caller, so that long chains need no width.
func (t *callTree) draw(branches []branch, siblings []int, indent string) []branch {
	if len(siblings) == 1 {
		return t.draw(append(branches, branch{siblings[0], indent}), t.children[siblings[0]], indent)
	}
	for _, row := range siblings {
		branches = t.draw(append(branches, branch{row, indent + "+ "}), t.children[row], indent+"| ")
	}
	return branches
}

// trunk counts the calls at the top that only lead to the next: those whose weight nearly all goes there.
func (t *callTree) trunk(weight func(row int) float64) int {
	const nearlyAll = 0.95
	next := t.roots
	if len(t.chain) > 0 {
		next = t.children[t.chain[len(t.chain)-1]]
	}
	for len(next) == 1 && weight(next[0]) >= nearlyAll*weight(t.roots[0]) {
		t.chain = append(t.chain, next[0])
		next = t.children[next[0]]
	}
	return max(len(t.chain)-1, 0)
}

// How much of a tree is drawn.
const (
	mostCalls = 40   // besides its trunk
	leastCall = 0.02 // of the heaviest
)

// callTable draws the calls with the most weight, and what leads to them. cells gives the figures of one.
func callTable(
	view record.View, names []string, calls []record.Detail, weight func(row int) float64,
	columns []doc.Column, cells func(row int) []doc.Cell,
) []doc.Block {
	heaviest := 0.0
	for i := range calls {
		heaviest = max(heaviest, weight(i))
	}
	tree := newCallTree(calls)
	hidden := 0
	for i := range calls {
		if tree.size-hidden >= mostCalls {
			break
		}
		if weight(i) == 0 || weight(i) < leastCall*heaviest {
			continue
		}
		tree.choose(i)
		if view.Under == "" {
			hidden = tree.trunk(weight)
		}
	}
	branches := tree.draw(nil, tree.roots, "")
	if len(branches) == 0 {
		return nil
	}
	t := doc.Table{Columns: append([]doc.Column{words("call")}, columns...)}
	var meanings doc.Facts
	for _, b := range branches[hidden:] {
		name := function(record.Symbol(names[b.row]))
		name.Text = b.prefix + name.Text
		if calls[b.row].Recursive {
			name.Text += " (recursive)"
		}
		t.Rows = append(t.Rows, doc.Row{Cells: append([]doc.Cell{name}, cells(b.row)...)})
		meaning := doc.Fact{Name: names[b.row], Value: calls[b.row].Meaning}
		told := func(f doc.Fact) bool { return f.Value == meaning.Value }
		if meaning.Value != "" && !slices.ContainsFunc(meanings, told) {
			meanings = append(meanings, meaning)
		}
	}
	note := "A row has the time in and below a call. " +
		"The row under it is what it calls; + marks each of several."
	if hidden > 0 {
		note += " Not shown: " + counted(hidden, "caller") + " above the first row."
	}
	blocks := inferredNote([]doc.Block{
		tidy(t.FitBars()), doc.Note(note + " --under FUNCTION shows more of one call."),
	})
	if meanings != nil {
		blocks = append(blocks, meanings)
	}
	return blocks
}

// callSections tell one profile by call.
func callSections(e record.Explanation) []doc.Section {
	m := measureOf(e)
	var names []string
	var calls []record.Detail
	for _, row := range e.Rows {
		names = append(names, row.Name)
		calls = append(calls, row.Detail)
	}
	share := func(row int) float64 { return e.Rows[row].Share }
	blocks := callTable(e.View, names, calls, share, m.columns(), func(row int) []doc.Cell {
		return m.cells("", e.Rows[row].Share, e.Rows[row].NsPerUnit)
	})
	lead := explanationLead(e)
	if e.Under != "" && len(e.Rows) > 0 {
		lead = claim(fmt.Sprintf("%s of the profile is under %s", number.Percent(share(0), 1),
			join(", ", names[0], calls[0].Meaning)))
	}
	return []doc.Section{
		{ID: "findings", Blocks: []doc.Block{lead}},
		{ID: "calls", Title: "By call", Blocks: blocks},
	}
}

// callChanges tell a diff by call.
func callChanges(d record.Diff) []doc.Section {
	s, heading := diffScale(d, number.Scale{})
	var names []string
	var calls []record.Detail
	for _, row := range d.Rows {
		names = append(names, row.Name)
		calls = append(calls, row.Detail)
	}
	moved := func(row int) float64 {
		if d.Tested && !d.Rows[row].Significant {
			return 0
		}
		return math.Abs(d.Rows[row].Delta.Value)
	}
	blocks := callTable(d.View, names, calls, moved, slices.Concat(changeColumns(d), []doc.Column{bars}),
		func(row int) []doc.Cell {
			return append(changeCells(d, s, d.Rows[row].Change), changeBar(d.Rows[row].Change))
		})
	if blocks == nil {
		blocks = []doc.Block{doc.Paragraph("No call changed by more than noise.")}
	}
	return []doc.Section{
		{ID: "findings", Blocks: diffFindings(d)},
		{ID: "calls", Title: "By call, in " + heading, Blocks: blocks},
	}
}
