package doctor

import (
	"fmt"
	"strings"
)

const (
	width     = 80
	nameWidth = 16
	// indent is where details begin.
	indent = 2 + 6 + nameWidth
)

// marks give each state a word and an ANSI colour.
var marks = map[State]struct{ word, color string }{
	Works:   {"ok", "32"},
	Untried: {"?", "2"},
	Gap:     {"gap", "33"},
	Broken:  {"no", "31"},
}

// Text lays the section out. A fix stays on one line, to be copied.
func (s Section) Text(color bool) string {
	paint := func(code, text string) string {
		if !color {
			return text
		}
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	margin := "\n" + strings.Repeat(" ", indent)
	var text strings.Builder
	text.WriteString(paint("1", s.Title) + "\n")
	for _, check := range s.Checks {
		mark := marks[check.State]
		fmt.Fprintf(&text, "  %s%-*s%s", paint(mark.color, fmt.Sprintf("%-6s", mark.word)), nameWidth, check.Name,
			strings.Join(wrap(check.Detail), margin))
		if check.Fix != "" {
			label := "fix: "
			if check.State == Untried {
				label = "try: "
			}
			text.WriteString("\n" + strings.Repeat(" ", indent-len(label)) + paint("2", label) + paint("36", check.Fix))
		}
		text.WriteString("\n")
	}
	return text.String()
}

// wrap breaks text between words, and keeps the breaks that it has.
func wrap(text string) (lines []string) {
	for paragraph := range strings.Lines(text) {
		line := ""
		for _, word := range strings.Fields(paragraph) {
			if line != "" && indent+len(line)+1+len(word) > width {
				lines, line = append(lines, line), ""
			}
			line = strings.TrimPrefix(line+" "+word, " ")
		}
		lines = append(lines, line)
	}
	return lines
}
