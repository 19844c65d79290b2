package lesson

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The helpers here write the Markdown that actions return. A block has a blank
// line on each side, so that it stands alone wherever its action does.

var backticks = regexp.MustCompile("`+")

// fence is the shortest run of backticks, of at least least, that text does not contain.
func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func fenced(language, text string) string {
	f := fence(text, 3)
	return "\n" + f + language + "\n" + strings.TrimRight(text, "\n") + "\n" + f + "\n"
}

// name sets a name as code.
func name(text string) string {
	f := fence(text, 1)
	if len(f) > 1 {
		text = " " + text + " "
	}
	return f + text + f
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&#]")

// literal keeps text from being read as Markdown.
func literal(text string) string {
	return markup.ReplaceAllString(strings.Join(strings.Fields(text), " "), `\$0`)
}

func aside(label, text string) string { return "\n> **" + label + "** " + text + "\n" }

// table writes a Markdown table. align has an l or an r for each column.
func table(align string, rows ...[]string) string {
	var out strings.Builder
	for i, row := range rows {
		out.WriteString("\n| " + strings.Join(row, " | ") + " |")
		if i == 0 {
			out.WriteString("\n|" + strings.NewReplacer("l", "---|", "r", "--:|").Replace(align))
		}
	}
	return out.String() + "\n"
}

var numeric = regexp.MustCompile(`^(-?[\d.,]+( \pL+)?)?$`)

// grid lays out a query's result for a code block, where spaces that indent a
// value survive.
func grid(columns []string, rows [][]string) string {
	lines := make([]string, len(rows)+2)
	for c, column := range columns {
		width, numbers := utf8.RuneCountInString(column), true
		for _, row := range rows {
			width, numbers = max(width, utf8.RuneCountInString(row[c])), numbers && numeric.MatchString(row[c])
		}
		lines[0] += pad(column, width, numbers) + "  "
		lines[1] += strings.Repeat("-", width) + "  "
		for r, row := range rows {
			lines[r+2] += pad(row[c], width, numbers) + "  "
		}
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

// pad fills text to width with spaces, on the left if it is to stand at the right.
func pad(text string, width int, right bool) string {
	spaces := strings.Repeat(" ", max(0, width-visibleWidth(text)))
	if right {
		return spaces + text
	}
	return text + spaces
}

// decimals is how many show v to three significant digits, but at most most.
func decimals(v float64, most int) int {
	if v == 0 {
		return 0
	}
	return min(most, max(0, 2-int(math.Floor(math.Log10(math.Abs(v))))))
}

// nanos prints nanoseconds, without the unit.
func nanos(v float64) string { return strconv.FormatFloat(v, 'f', decimals(v, 1), 64) }

// span prints an interval, rounded outwards.
func span(low, high float64, places int) string {
	p := math.Pow10(places)
	return strconv.FormatFloat(math.Floor(low*p)/p, 'f', places, 64) + " to " +
		strconv.FormatFloat(math.Ceil(high*p)/p, 'f', places, 64)
}

func bar(mark string, fraction float64, width int) string {
	return strings.Repeat(mark, max(0, int(math.Round(fraction*float64(width)))))
}
