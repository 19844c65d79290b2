package plain

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

// width is how many terminal columns s takes.
func width(s string) int { return twwidth.Width(s) }

// printable spells out characters that would move a terminal's cursor or
// reorder a line, so that a name from a profile cannot repaint the screen.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\t' || r == '\n':
			b.WriteByte(' ')
		case unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			b.WriteString(escape(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

var lookalikes = strings.NewReplacer(
	"±", "+/-", "µ", "u", "×", "x", "–", "-", "—", "--", "‘", "'", "’", "'", "“", `"`, "”", `"`, "…", "...",
)

// ascii is printable within ASCII. Letters are escaped and not simplified, so
// that two names that differ by an accent stay different.
func ascii(s string) string {
	var b strings.Builder
	for _, r := range lookalikes.Replace(printable(s)) {
		if r > unicode.MaxASCII {
			b.WriteString(escape(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func escape(r rune) string {
	if r > 0xffff {
		return fmt.Sprintf(`\U%08x`, r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

// wrap breaks s into lines of at most limit columns. It loses nothing but the
// spaces at which it breaks, and returns at least one line.
func wrap(s string, limit int) []string {
	var lines []string
	for {
		end := breakAt(s, limit)
		lines = append(lines, strings.TrimRight(s[:end], " "))
		s = strings.TrimLeft(s[end:], " ")
		if s == "" {
			return lines
		}
	}
}

// unit matches what must stay on the same line as the number before it.
var unit = regexp.MustCompile(`^ ([nµum]?s|[kMGT]?B)\b`)

// breakAt returns where the first line of s ends: at a space if there is one,
// else between the parts of a name, else anywhere.
func breakAt(s string, limit int) int {
	used := 0
	space := 0
	part := 0
	joint := 0
	var previous rune
	for i, r := range s {
		switch {
		case r == ' ' && previous != ' ' && i > 0 && (!unicode.IsDigit(previous) || !unit.MatchString(s[i:])):
			space = i
		case r == '@' || previous == ',' && !unicode.IsDigit(r):
			part = i
		case strings.ContainsRune("_-/.<:", previous) && r != ':' && !unicode.IsDigit(r):
			joint = i
		}
		previous = r
		used += width(string(r))
		if used <= limit || i == 0 {
			continue
		}
		return cmp.Or(space, part, joint, i)
	}
	return len(s)
}
