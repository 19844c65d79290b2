package story

import (
	"fmt"
	"strings"

	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// longestQuote is the most of a line or a statement that a sentence has.
const longestQuote = 70

func quoted(sql string) string { return `"` + record.Abridge(sql, longestQuote) + `"` }

func withArticle(noun string) string {
	if strings.ContainsAny(noun[:min(1, len(noun))], "AEIOU") && !strings.HasPrefix(noun, "Uni") {
		return "an " + noun
	}
	return "a " + noun
}

// callers reads "bill line 30 > discount_for line 4". Of a long path it has the ends.
func callers(names []string) string {
	const most = 4
	if len(names) > most {
		names = append([]string{names[0], "..."}, names[len(names)-most+1:]...)
	}
	return strings.Join(names, " > ")
}

// hotspot reads "82% of its time is in bill line 30 > discount_for line 4, a Seq Scan on discount
// (100 calls per run)", or is empty.
func hotspot(h *record.Hotspot, whose, unit string) string {
	if h == nil {
		return ""
	}
	where := join(", ", callers(record.Callers(h.Path)), innermost(h))
	s := fmt.Sprintf("%s of %s is in %s", number.Percent(h.Share, 0), whose, where)
	if where == "" {
		return fmt.Sprintf("%s of %s is spent waiting for %s",
			number.Percent(h.Share, 0), whose, waitedFor(h.Wait))
	}
	if h.Calls > 1 || h.Calls == 1 && len(record.Callers(h.Path)) > 0 {
		calls := number.Count(h.Calls) + " calls"
		if h.Calls == 1 {
			calls = "1 call"
		}
		s += " (" + calls + unlessBlank(" per %s", unit) + ")"
	}
	if h.By == record.ByWait {
		return s + ", waiting for " + waitedFor(h.Wait)
	}
	return s + unlessBlank(", mostly waiting for %s", waitedFor(h.Wait))
}

// waitedFor follows "waits for".
func waitedFor(event string) string {
	switch event {
	case record.CPUWait:
		return "a free CPU"
	case record.ClientWait:
		return "the client"
	}
	return event
}

// innermost tells what the names of a hotspot's lines do not.
func innermost(h *record.Hotspot) string {
	if len(h.Path) == 0 {
		return ""
	}
	statement := "a statement"
	for _, place := range h.Path {
		if place.Kind == record.InStatement {
			statement = quoted(place.Name)
		}
	}
	switch place := h.Path[len(h.Path)-1]; place.Kind {
	case record.InNode:
		if place.Title() == place.Name && !strings.Contains(place.Name, " ") {
			return withArticle(place.Name + " node") // as "a Sort" or "a LockRows" could be anything
		}
		return withArticle(place.Title())
	case record.InStatement:
		return statement
	case record.InPlanning, record.InParsing, record.InCompiling:
		return "the " + string(place.Kind) + " of " + statement
	case record.InLine:
		if place.Text != "" {
			return quoted(place.Text)
		}
	}
	return ""
}

// gapHotspot is hotspot for the side of a diff that has the larger total.
func gapHotspot(d record.Diff, base, new string) string {
	slower := new
	if d.Total.Delta.Value < 0 {
		slower = base
	}
	time := "time"
	if d.Unit.Clock() == record.CPU {
		time = "CPU time"
	}
	return hotspot(d.Hotspot, slower+"'s "+time, d.Unit.Per)
}
