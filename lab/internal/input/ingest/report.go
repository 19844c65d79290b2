package ingest

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/record"
)

// reportReader finds the tables of perf report or perf top in a text that may
// be a whole mail.
type reportReader struct {
	in     *lines
	tables []*table
	rows   int
	next   table // what the headings since the last table have said

	open    *table // takes the next row, if that follows on from its last
	gap     bool   // there was a blank line or prose since that row
	inGraph bool   // the last line was part of a call graph

	// held is the start of a row that a mailer may have wrapped.
	held       string
	heldNumber int
}

// maxRows bounds all the tables of a report together.
const maxRows = 1 << 22

var (
	samplesLine = regexp.MustCompile(`^[#\s]*Samples: *(\d+)([KMG]?) +of events? '([^']*)'`)
	perfTopLine = regexp.MustCompile(`^PerfTop:.*\[(?:\d+(?:Hz)? )?([^\]\s]+)\]`)
	// Rules, elisions, the counts of older versions and perf top's tips.
	notARow = regexp.MustCompile(
		`^(?:#|[-=._ ]+$|\[?(?:\.\.\.|…)\]?$|` +
			`(?:Event count|Events:|Tip:|Press '|For a higher level overview))`)
	graphLine = regexp.MustCompile(`^(?:\||--|[+-] )`)
)

func readReport(in *lines, event string) (Contents, error) {
	p := &panes{in: in}
	for in.next() {
		p.line()
		if p.rows() > maxRows {
			return Contents{}, in.fail(errKept)
		}
	}
	if err := in.err(); err != nil {
		return Contents{}, err
	}
	tables := p.finish()
	heading := p.reader(0).next.columns.names
	switch {
	case len(tables) > 0:
		return Contents{report: &report{tables: tables, wish: event, in: in}}, nil
	case heading == nil:
		return Contents{}, errNoProfile
	case slices.Contains(heading, "Baseline"):
		return Contents{}, errPerfDiff
	}
	return Contents{}, errors.New(`this perf report has no row that names a function, ` +
		`such as "8.09% postgres [.] AllocSetAlloc"; run it with --sort dso,symbol`)
}

func (r *reportReader) line(line string) {
	if r.held != "" && line != "" && !rowStart.MatchString(line) {
		// A wrapped row goes on with its symbol, or with a field and then that.
		if symbolMark.MatchString(r.held) != symbolMark.MatchString(line) && len(strings.Fields(line)) <= 3 {
			line = r.held + " " + line
			r.held = ""
		}
	}
	r.dropHeld()
	switch {
	case line == "":
		r.gap = true
		r.inGraph = false
	case rowStart.MatchString(line):
		row, ok := parseRow(line, r.next.columns)
		r.inGraph = !ok
		if ok {
			r.add(row)
		} else {
			r.held = line
			r.heldNumber = r.in.number
		}
	case r.heading(line):
		r.open = nil
	case graphLine.MatchString(line) && r.open != nil:
		r.inGraph = true
	case notARow.MatchString(line), r.inGraph && isSpace(r.in.text[0]):
	default:
		r.in.skip()
		r.gap = true
	}
}

// dropHeld settles a line that began with a percentage and had no symbol. With
// at most one name after it, it is a branch of a call graph or of --hierarchy.
func (r *reportReader) dropHeld() {
	if r.held == "" {
		return
	}
	rest := rowStart.ReplaceAllString(r.held, "")
	branch := len(strings.Fields(rest)) <= 1 || strings.ContainsAny(rest, "(;") ||
		slices.Contains(r.next.columns.names, "Command")
	if !branch || symbolMark.MatchString(rest) {
		r.in.skipEarlier(r.heldNumber, []byte(r.held), 1)
	}
	r.held = ""
}

func (r *reportReader) heading(line string) bool {
	if c, ok := parseColumns(line); ok {
		r.next.columns = c
	} else if m := samplesLine.FindStringSubmatch(line); m != nil {
		r.next = table{events: splitEvents(m[3])}
		if m[2] == "" { // "12K" is rounded down
			r.next.samples, _ = strconv.ParseInt(m[1], 10, 32)
		}
	} else if m := perfTopLine.FindStringSubmatch(line); m != nil {
		r.next = table{events: []string{m[1]}, refreshed: true}
	} else {
		return false
	}
	return true
}

// splitEvents reads "cycles", "cycles, instructions" or "anon group { a, b }".
func splitEvents(list string) []string {
	if _, group, ok := strings.Cut(list, "{"); ok {
		list = strings.Trim(group, " }")
	}
	return strings.Split(list, ", ")
}

// add puts a row in its table. A mail often has two, from before and after a patch. Only a
// break in perf's falling order, or a function that comes again, shows where one ends.
func (r *reportReader) add(row reportRow) {
	row.line = r.in.number
	if t := r.open; t == nil {
		r.begin(nil)
	} else if end, ok := t.endBefore(row, r.gap, r.in.quotes); ok {
		r.next = table{events: t.events}
		r.begin(t.rows[end:])
		t.rows = t.rows[:end]
	}
	r.open.append(row)
	r.rows++
	r.gap = false
}

// begin opens a table, with any rows that were taken for the end of the last.
func (r *reportReader) begin(rows []reportRow) {
	t := r.next
	t.quotes = r.in.quotes
	t.seen = map[string]int{}
	if t.events == nil {
		t.events = []string{""}
	}
	for _, row := range rows {
		t.append(row)
	}
	r.open = &t
	r.tables = append(r.tables, &t)
}

func (t *table) append(row reportRow) {
	if _, seen := t.seen[row.label]; !seen {
		t.seen[row.label] = len(t.rows)
	}
	t.rows = append(t.rows, row)
}

// endBefore notes the row that comes next, and returns how many rows the table has if that one
// belongs to another.
func (t *table) endBefore(row reportRow, gap bool, quotes int) (int, bool) {
	rises := row.figures[0].value > t.rows[len(t.rows)-1].figures[0].value
	if gap && (rises || t.quotes != quotes) {
		return len(t.rows), true
	}
	if gap || rises {
		t.lastBreak = len(t.rows)
		t.roseThere = rises
	}
	first, seen := t.seen[row.label]
	repeats := seen && first < t.lastBreak && row.frame.name != record.Unknown
	// Under a heading there may be columns that tell two rows apart, and call graphs between rows.
	return t.lastBreak, repeats && (t.columns.names == nil || t.roseThere)
}
