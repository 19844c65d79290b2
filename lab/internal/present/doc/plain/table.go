package plain

import (
	"math"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"splab/lab/internal/present/doc"
)

func (p *page) table(t doc.Table) error {
	for i, part := range p.fit(t) {
		if i > 0 {
			p.gap()
		}
		if err := p.panel(t, part); err != nil {
			return err
		}
	}
	return nil
}

// panel has tablewriter align cells that are already wrapped to fit. The
// headings go in as a row, so that they can be wrapped and dimmed like any other.
func (p *page) panel(t doc.Table, part panel) error {
	var align tw.Alignment
	var headings []doc.Cell
	for _, c := range t.Columns {
		headings = append(headings, doc.Cell{Text: c.Title, Tone: doc.Quiet})
	}
	for _, c := range part.columns {
		align = append(align, alignment(t.Columns[c]))
	}
	rows := p.row(t, part, doc.Row{Cells: headings})
	ruleAt := len(rows)
	for _, row := range t.Rows {
		if row.Break {
			rows = append(rows, make([]string, len(part.columns)))
		}
		rows = append(rows, p.row(t, part, row)...)
	}

	var out strings.Builder
	table := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Symbols:  tw.NewSymbols(tw.StyleNone),
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithRowAlignmentConfig(tw.CellAlignment{PerColumn: align}),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithTrimLine(tw.Off),
	)
	if err := table.Bulk(rows); err != nil {
		return err
	}
	if err := table.Render(); err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	widest := 0
	for i := range lines {
		// each cell is padded on both sides
		lines[i] = strings.TrimRight(strings.TrimPrefix(lines[i], " "), " ")
		widest = max(widest, width(lines[i]))
	}
	rule := "─"
	if p.mail {
		rule = "-"
	}
	p.lines = append(p.lines, lines[:ruleAt]...)
	p.lines = append(p.lines, p.paint(strings.Repeat(rule, widest/width(rule)), dim))
	p.lines = append(p.lines, lines[ruleAt:]...)
	return nil
}

func alignment(c doc.Column) tw.Align {
	if c.Kind == doc.Number {
		return tw.AlignRight
	}
	return tw.AlignLeft
}

var styles = map[doc.Tone]string{doc.Worse: red, doc.Better: green, doc.Quiet: dim, doc.Caution: yellow}

// cellText indents a deep tree only so far, as its names need the room.
func (p *page) cellText(cell doc.Cell) string {
	const deepest = 6
	return strings.Repeat("  ", min(cell.Indent, deepest)) + p.clean(cell.Text)
}

// row returns the lines that one row takes, each with a string for every column.
func (p *page) row(t doc.Table, part panel, row doc.Row) [][]string {
	var lines [][]string
	for i, c := range part.columns {
		cell := row.Cells[c]
		style := styles[cell.Tone]
		pieces := wrap(p.cellText(cell), part.widths[i])
		switch {
		case cell.Bar != nil:
			pieces = []string{bar(*cell.Bar, part.widths[i], p.mail)}
			if style == "" {
				style = cyan
			}
		case cell.Prose != nil:
			pieces = p.wrapProse(cell.Prose, part.widths[i])
		case style == "" && (row.Strong || cell.Heat >= 0.5):
			style = bold
		}
		for n, piece := range pieces {
			if n == len(lines) {
				lines = append(lines, make([]string, len(part.columns)))
			}
			lines[n][i] = p.paint(piece, style)
		}
	}
	return lines
}

// bar draws b in at most columns columns. A saving is drawn lighter, since
// without colour nothing else shows which way a floating bar runs.
func bar(b doc.Bar, columns int, mail bool) string {
	if b.Point {
		return ""
	}
	if b.Cut {
		b.Cut = false
		return withBreak(bar(b, columns, mail), b.To < b.From)
	}
	full, light := "█", "░"
	if mail || width(full) != 1 { // East Asian terminals draw blocks twice as wide
		full = "#"
		light = "<"
		mail = true
	}
	scale := func(v float64) float64 { return min(1, max(0, v)) * float64(columns) }
	from := scale(min(b.From, b.To))
	to := scale(max(b.From, b.To))
	if !(to > from) {
		return ""
	}
	start := min(int(math.Round(from)), columns-1)
	indent := strings.Repeat(" ", start)
	if b.To < b.From {
		return indent + strings.Repeat(light, max(1, int(math.Round(to))-start))
	}
	if mail {
		return indent + strings.Repeat(full, max(1, int(math.Round(to))-start))
	}
	eighths := max(1, min(int(math.Round((to-from)*8)), (columns-start)*8))
	return indent + strings.Repeat(full, eighths/8) +
		[]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// withBreak marks a bar as cut, near the end at which it goes on.
func withBreak(bar string, atStart bool) string {
	const mark = "//"
	drawn := []rune(strings.TrimLeft(bar, " "))
	indent := strings.Repeat(" ", len([]rune(bar))-len(drawn))
	at := len(drawn) - len(mark) - 1
	if at < 1 {
		return indent + mark[:min(len(mark), len(drawn))]
	}
	if atStart {
		at = 1
	}
	return indent + string(drawn[:at]) + mark + string(drawn[at+len(mark):])
}
