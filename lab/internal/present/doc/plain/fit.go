package plain

import (
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
)

// Sizes, in terminal columns.
const (
	gutter    = 2
	widestBar = 32
	thinBar   = 8  // any thinner says nothing
	comfy     = 28 // names are wrapped to this before a table is split
	thinnest  = 8  // and to this only when nothing else helps
)

// panel is the part of a table that is printed side by side.
type panel struct {
	columns []int // indexes into the table's
	widths  []int
}

func (p panel) width() int {
	total := gutter * (len(p.widths) - 1)
	for _, w := range p.widths {
		total += w
	}
	return total
}

// narrow takes a column at a time from the widest, until p fits or none is
// wider than its floor.
func (p panel) narrow(limit int, floor func(column int) int) {
	for p.width() > limit {
		widest := -1
		for i, c := range p.columns {
			if p.widths[i] > floor(c) && (widest < 0 || p.widths[i] > p.widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		p.widths[widest]--
	}
}

// fit makes a table fit the page. In turn it gives up the bars and the spare
// columns, wraps long headings and names, and splits the table into panels
// that each repeat the key columns.
func (p *page) fit(t doc.Table) []panel {
	var whole panel
	body := make([]int, len(t.Columns)) // the widest cell of each column
	for c, column := range t.Columns {
		if column.Kind == doc.Bars {
			continue
		}
		for _, row := range t.Rows {
			body[c] = max(body[c], width(p.cellText(row.Cells[c])))
		}
		whole.columns = append(whole.columns, c)
		whole.widths = append(whole.widths, min(p.width, max(1, body[c], width(p.clean(column.Title)))))
	}
	for i := len(whole.columns) - 1; i >= 0 && whole.width() > p.width; i-- {
		if t.Columns[whole.columns[i]].Spare {
			whole.columns = slices.Delete(whole.columns, i, i+1)
			whole.widths = slices.Delete(whole.widths, i, i+1)
		}
	}
	floor := func(words int) func(int) int {
		return func(c int) int {
			if t.Columns[c].Kind == doc.Words {
				return words
			}
			return min(comfy, max(body[c], longestPart(p.clean(t.Columns[c].Title))))
		}
	}
	if slices.ContainsFunc(t.Columns, func(c doc.Column) bool { return c.Kept }) {
		whole.narrow(p.width-gutter-widestBar/2, floor(comfy))
	}
	whole.narrow(p.width, floor(comfy))
	if whole.width() > p.width {
		// One table with wrapped names still reads better than two.
		tight := panel{whole.columns, slices.Clone(whole.widths)}
		if tight.narrow(p.width, floor(comfy/2)); tight.width() <= p.width {
			return []panel{tight}
		}
		panels := split(whole, max(1, t.Keys), p.width)
		for _, part := range panels {
			part.narrow(p.width, floor(thinnest))
			part.narrow(p.width, func(int) int { return 2 })
		}
		return panels
	}
	c := slices.IndexFunc(t.Columns, func(c doc.Column) bool { return c.Kind == doc.Bars })
	room := p.width - whole.width() - gutter
	if c >= 0 && room >= max(thinBar, width(t.Columns[c].Title)) {
		i, _ := slices.BinarySearch(whole.columns, c)
		whole.columns = slices.Insert(whole.columns, i, c)
		whole.widths = slices.Insert(whole.widths, i, min(room, widestBar))
	}
	return []panel{whole}
}

// longestPart is the width of a heading that is broken only between the parts
// of a result's name: the variant, the server and each parameter.
func longestPart(title string) int {
	longest := 0
	for part := range strings.SplitSeq(strings.NewReplacer("@", "\n@", ",", ",\n").Replace(title), "\n") {
		longest = max(longest, width(part))
	}
	return longest
}

// split deals the columns after the keys into panels of about equal size.
func split(whole panel, keys, limit int) []panel {
	keys = min(keys, len(whole.columns))
	deal := func(most int) []panel {
		var panels []panel
		for i := keys; i < len(whole.columns) || len(panels) == 0; {
			part := panel{slices.Clone(whole.columns[:keys]), slices.Clone(whole.widths[:keys])}
			for n := 0; i < len(whole.columns) && n < most &&
				(n == 0 || part.width()+gutter+whole.widths[i] <= limit); n++ {
				part.columns = append(part.columns, whole.columns[i])
				part.widths = append(part.widths, whole.widths[i])
				i++
			}
			panels = append(panels, part)
		}
		return panels
	}
	rest := max(1, len(whole.columns)-keys)
	greedy := deal(rest)
	if even := deal((rest + len(greedy) - 1) / len(greedy)); len(even) == len(greedy) {
		return even
	}
	return greedy
}
