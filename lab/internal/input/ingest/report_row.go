package ingest

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// whole is 100% in millionths, the unit of a report's shares.
const whole = 1_000_000

// reportRow is a row of perf report or perf top:
//
//	[+-] PERCENT... [SAMPLES] [COMMAND] [MODULE] [.] SYMBOL [MODULE]
type reportRow struct {
	line    int
	figures []figure
	label   string // all but its figures
	command string
	frame   frame
}

// isChange knows a row of perf diff, which has a signed share or a ratio after the baseline's.
func (r reportRow) isChange() bool { return changeFigure.MatchString(r.label) }

// figure is a percentage, in millionths, or a plain integer.
type figure struct {
	value    int64
	percent  bool
	rounding int64 // how far a percentage can be from the truth
}

var (
	// The separators allow for perf report --field-separator.
	leadingFigure = regexp.MustCompile(`^[\s,;|]*(?:(\d{1,3}(?:[.,](\d+))?) ?%|(\d{1,18})(?:[\s,;|]|$))`)
	rowStart      = regexp.MustCompile(`^(?:[+-]\s*)?(?:\d+\s+)*\d{1,3}(?:[.,]\d+)? ?%`)
	changeFigure  = regexp.MustCompile(`^(?:[+-]\d+(?:[. ]\d+)?%|\d+\.\d{6}|N/A) `)
	// The mark before a symbol tells user code, kernel, guests and hypervisor.
	symbolMark = regexp.MustCompile(`(?:^|[\s,;|%])\[([.kguH])\](?:\s+|$)`)
	columnGap  = regexp.MustCompile(`\s{2,}|\t| <[-=]{1,9} `)
	// What --verbose puts before the mark, and what follows a replaced module.
	notAField  = regexp.MustCompile(`\s0x[0-9a-f]+\s+\S\s+$| \(deleted\)`)
	escapeCode = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
)

// plainLine takes off what a terminal adds: colours, and perf's scroll bar.
func plainLine(text []byte) string {
	if bytes.IndexByte(text, 0x1b) >= 0 {
		text = escapeCode.ReplaceAll(text, nil)
	}
	return strings.Trim(string(text), " \t\r▒◆│")
}

// reportEvidence reports whether a line is surely from perf report or perf top.
func reportEvidence(text []byte) bool {
	line := plainLine(text)
	if _, ok := parseColumns(line); ok {
		return true
	}
	return rowStart.MatchString(line) && symbolMark.MatchString(line) ||
		strings.HasPrefix(line, "[.] ") || strings.HasPrefix(line, "[k] ")
}

// parseRow reads a line that starts with a percentage and has a symbol.
func parseRow(line string, c columns) (reportRow, bool) {
	mark := symbolMark.FindStringSubmatchIndex(line)
	if mark == nil || mark[1] == len(line) {
		return reportRow{}, false
	}
	var row reportRow
	before := strings.TrimLeft(line[:mark[2]-1], "+-")
	for leadingFigure.MatchString(before) {
		m := leadingFigure.FindStringSubmatch(before)
		row.figures = append(row.figures, parseFigure(m))
		before = before[len(m[0]):]
	}
	after := columnGap.Split(line[mark[1]:], 3)
	fields := strings.FieldsFunc(notAField.ReplaceAllString(before, ""), func(r rune) bool {
		return strings.ContainsRune(" \t,;|", r)
	})
	row.label = strings.Join(fields, " ") + " " + after[0]
	module := ""
	switch {
	case c.moduleLast && len(after) > 1:
		module = after[1]
	case len(fields) > 0 && (c.names == nil || slices.Contains(c.names, "Shared")):
		module = fields[len(fields)-1]
		fields = fields[:len(fields)-1]
	}
	if slices.Contains(c.names, "Command") {
		row.command = strings.Join(fields, " ")
	}
	kind := line[mark[2]]
	row.frame = newFrame(strings.TrimSuffix(after[0], " (inlined)"), module, kind == 'k' || kind == 'g')
	return row, len(row.figures) > 0
}

func parseFigure(match []string) figure {
	if match[1] == "" {
		value, _ := strconv.ParseInt(match[3], 10, 64) // the pattern allows no failure
		return figure{value: value}
	}
	percent, _ := strconv.ParseFloat(strings.Replace(match[1], ",", ".", 1), 64)
	return figure{
		value:    int64(math.Round(percent * whole / 100)),
		percent:  true,
		rounding: int64(math.Ceil(whole / 100 / math.Pow10(min(len(match[2]), 6)) / 2)),
	}
}

// columns is a report's heading. Its zero value is a report without one.
type columns struct {
	names      []string // by word: "Shared Object" is two
	figures    []string // those of the names that head a figure
	moduleLast bool
}

var (
	// firstHeadings can begin a report's heading, and figureHeadings stand over a figure.
	firstHeadings  = []string{"Overhead", "Children", "Self", "Baseline", "Samples  ", "Period  "}
	figureHeadings = []string{"Overhead", "Children", "Self", "Latency", "sys", "usr", "Samples", "Period"}
)

func parseColumns(line string) (columns, bool) {
	line = strings.TrimLeft(line, "# \t")
	if !slices.ContainsFunc(firstHeadings, func(s string) bool { return strings.HasPrefix(line, s) }) {
		return columns{}, false
	}
	c := columns{
		names: strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t,;|:/", r) }),
	}
	for _, name := range c.names {
		if slices.Contains(figureHeadings, name) {
			c.figures = append(c.figures, name)
		}
	}
	symbol := slices.Index(c.names, "Symbol")
	shared := slices.Index(c.names, "Shared")
	c.moduleLast = symbol >= 0 && shared > symbol
	return c, symbol >= 0 || shared >= 0 || slices.Contains(c.names, "Command") || len(c.figures) > 1
}
