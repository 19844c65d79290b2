package diagnose

import (
	"math"
	"strconv"
	"strings"

	"splab/lab/internal/record"
)

// in reads " in tally line 4". It is empty for a place that is in no function.
func (e *evidence) in(id int) string {
	if id = e.nearest(id, record.InLine, record.InFunction); id == 0 {
		return ""
	}
	return " in " + e.Places[id].Title()
}

// node reads "The Seq Scan on counter in tally line 4".
func (e *evidence) node(id int) string { return "The " + e.Places[id].Title() + e.in(id) }

// statement reads `The query in tally line 4, "update counter ...",`.
func (e *evidence) statement(id int) string {
	if e.in(id) == "" {
		return "The query " + quoted(e.Places[id].Name)
	}
	return "The query" + e.in(id) + ", " + quoted(e.Places[id].Name) + ","
}

func quoted(sql string) string {
	const longest = 70
	return `"` + record.Abridge(sql, longest) + `"`
}

// condition shortens one as the server writes it, and drops the parentheses around the whole.
func condition(sql string) string {
	const longest = 120
	depth := 0
	for i, c := range sql {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			if i > 0 && i == len(sql)-1 {
				sql = sql[1:i]
			}
			break
		}
	}
	return record.Abridge(sql, longest)
}

// amount is a whole number, or has one decimal if it is small.
func amount(n float64) string {
	if rounded := math.Round(10*n) / 10; n < 10 && rounded != math.Round(n) {
		return strconv.FormatFloat(rounded, 'f', 1, 64)
	}
	return record.Number(int64(math.Round(n)))
}

// several reads "1 row" or "2,500 rows".
func several(n float64, noun string) string {
	if amount(n) == "1" {
		return "1 " + noun
	}
	return amount(n) + " " + noun + "s"
}

// inEachLoop is empty for a node that ran once, or once in each parallel process.
func (e *evidence) inEachLoop(id int) string {
	if loops := e.Nodes[id].Loops; loops > float64(1+e.Workers) {
		return " in each of " + amount(loops) + " runs"
	}
	return ""
}

// perLoop is a node's figure for all of its parallel processes together.
func (e *evidence) perLoop(id int, figure float64) float64 {
	if e.inEachLoop(id) == "" && strings.HasPrefix(e.Places[id].Name, "Parallel") {
		return figure * e.Nodes[id].Loops
	}
	return figure
}

// andOthers reads ", as do 2 other queries", or is empty.
func andOthers(n int, verb, singular, plural string) string {
	switch n {
	case 0:
		return ""
	case 1:
		return ", as " + map[string]string{"do": "does", "are": "is"}[verb] + " one other " + singular
	}
	return ", as " + verb + " " + strconv.Itoa(n) + " other " + plural
}
