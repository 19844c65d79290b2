package doc

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Annotated is one function's code with figures in its margin, or two versions of it. A page sets
// the versions side by side, and text has one after the other.
type Annotated []Version

// Version is one side of an Annotated.
type Version struct {
	Caption string
	// Headings name the columns of the margin.
	Headings []string
	Lines    []CodeLine
}

// CodeLine is one line of a Version.
type CodeLine struct {
	// Margin has a text for each heading.
	Margin []string
	Code   string
	// Heat, from 0 to 1, is how much the line stands out.
	Heat float64
	// Mark is "-" or "+" on a line that the other version lacks.
	Mark string
}

// Listing gives the same content, for layouts of fixed width.
func (v Version) Listing() Listing {
	lines := slices.Concat([]CodeLine{{Margin: v.Headings}}, v.Lines)
	widths := make([]int, len(v.Headings))
	for _, line := range lines {
		for i, figure := range line.Margin {
			widths[i] = max(widths[i], utf8.RuneCountInString(figure))
		}
	}
	var rows []string
	for _, line := range lines {
		var row strings.Builder
		for i, figure := range line.Margin {
			fmt.Fprintf(&row, "%*s  ", widths[i], figure)
		}
		fmt.Fprintf(&row, "%1s %s", line.Mark, withoutTabs(line.Code))
		rows = append(rows, strings.TrimRight(row.String(), " "))
	}
	return Listing{Caption: v.Caption, Code: strings.Join(rows, "\n")}
}

// withoutTabs keeps code aligned beside a margin of any width. Its tab stops are those of PostgreSQL's C.
func withoutTabs(code string) string {
	const stop = 4
	for {
		before, after, found := strings.Cut(code, "\t")
		if !found {
			return code
		}
		code = before + strings.Repeat(" ", stop-utf8.RuneCountInString(before)%stop) + after
	}
}

func (Annotated) block() {}
