package lesson

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

// Widths of text, in columns.
const (
	minWidth   = 40
	maxWidth   = 100
	proseWidth = 88
)

// The codes of terminal styles.
const (
	bold   = "1"
	italic = "3"
	yellow = "33"
	cyan   = "36"
)

// layout turns parsed Markdown into lines for a terminal.
type layout struct {
	source []byte
	color  bool
	width  int
}

func (l layout) block(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.Heading:
		title, rule := l.inline(n), "-"
		if n.Level == 1 {
			rule = "="
		}
		return []string{l.style(bold, title), strings.Repeat(rule, visibleWidth(title))}
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		var lines []string
		for _, line := range n.Lines().Sliced(0, n.Lines().Len()) {
			lines = append(lines, strings.TrimRight("    "+string(line.Value(l.source)), " \n"))
		}
		return lines
	case *ast.List:
		var lines []string
		for item, number := n.FirstChild(), n.Start; item != nil; item, number = item.NextSibling(), number+1 {
			marker := "  - "
			if n.IsOrdered() {
				marker = "  " + strconv.Itoa(number) + ". "
			}
			lines = append(lines, l.nested(item, marker, strings.Repeat(" ", len(marker)))...)
		}
		return lines
	case *ast.Blockquote:
		edge := "  " + l.style(yellow, "|") + " "
		return l.nested(n, edge, edge)
	case *tables.Table:
		return l.table(n)
	}
	return wrap(l.inline(node), min(l.width, proseWidth))
}

// nested lays out a container's blocks behind one prefix for the first line
// and another for the rest.
func (l layout) nested(container ast.Node, first, rest string) []string {
	l.width = min(l.width, proseWidth) - visibleWidth(first)
	var lines []string
	for child := container.FirstChild(); child != nil; child = child.NextSibling() {
		for _, line := range l.block(child) {
			lines, first = append(lines, first+line), rest
		}
	}
	return lines
}

func (l layout) inline(parent ast.Node) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Text:
			if n.IsRaw() {
				out.Write(n.Value(l.source))
			} else {
				out.Write(util.UnescapePunctuations(n.Value(l.source)))
			}
			if n.SoftLineBreak() || n.HardLineBreak() {
				out.WriteByte(' ')
			}
		case *ast.CodeSpan:
			out.WriteString(l.style(cyan, l.inline(n)))
		case *ast.Emphasis:
			out.WriteString(l.style([]string{italic, bold}[n.Level-1], l.inline(n)))
		case *ast.Link:
			out.WriteString(l.inline(n) + " (" + string(n.Destination) + ")")
		case *ast.AutoLink:
			out.Write(n.URL(l.source))
		default:
			out.WriteString(l.inline(n))
		}
	}
	return out.String()
}

// style marks each word by itself, so that a line may break between any two.
func (l layout) style(code, text string) string {
	if !l.color {
		return text
	}
	on, off := "\x1b["+code+"m", "\x1b[0m"
	return on + strings.ReplaceAll(text, " ", off+" "+on) + off
}

// table aligns cells in columns, and wraps the widest until the table fits.
func (l layout) table(t *tables.Table) []string {
	const gap = "  "
	var rows [][]string
	widths := make([]int, len(t.Alignments))
	slack := make([]int, len(widths)) // how much narrower wrapping can make each column
	for row := t.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, l.inline(cell))
		}
		rows = append(rows, cells)
	}
	over := -l.width
	for c := range widths {
		longestWord := 0
		for _, row := range rows {
			widths[c] = max(widths[c], visibleWidth(row[c]))
			for word := range strings.FieldsSeq(row[c]) {
				longestWord = max(longestWord, visibleWidth(word))
			}
		}
		slack[c] = widths[c] - longestWord
		over += len(gap) + widths[c]
	}
	for ; over > 0 && slices.Max(slack) > 0; over-- {
		c := slices.Index(slack, slices.Max(slack))
		widths[c]--
		slack[c]--
	}

	rule := make([]string, len(widths))
	for c, width := range widths {
		rule[c] = strings.Repeat("-", width)
	}
	var lines []string
	for _, row := range slices.Insert(rows, 1, rule) {
		cells, height := make([][]string, len(row)), 1
		for c, cell := range row {
			cells[c] = wrap(cell, widths[c])
			height = max(height, len(cells[c]))
		}
		for range height {
			line := ""
			for c, cell := range cells {
				part := ""
				if len(cell) > 0 {
					part, cells[c] = cell[0], cell[1:]
				}
				line += gap + pad(part, widths[c], t.Alignments[c] == tables.AlignRight)
			}
			lines = append(lines, strings.TrimRight(line, " "))
		}
	}
	return lines
}

func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && visibleWidth(lines[last])+1+visibleWidth(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

var styleCode = regexp.MustCompile("\x1b\\[\\d+m")

func visibleWidth(text string) int {
	return utf8.RuneCountInString(styleCode.ReplaceAllString(text, ""))
}
