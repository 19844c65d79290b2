package attribute

import (
	"cmp"
	"math"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// Requests adds up counted allocations or copies by who asked, the most calls first. It finds
// that function as it does for a stack in the category, so that a row can have both counts and time.
func Requests(p *profile.Profile, category string) []record.Request {
	work := site{function: &function{name: category, category: category}}
	amounts := map[record.Symbol]*record.Amount{}
	w := newWalker(p)
	for _, s := range p.Sample {
		w.walk(s)
		w.push(work)
		name := record.Symbol(record.Unknown)
		if caller := callerOf(w.stack); caller != nil {
			name = record.Symbol(caller.name)
		}
		if amounts[name] == nil {
			amounts[name] = &record.Amount{}
		}
		amounts[name].Add(record.Amount{Calls: float64(s.Value[0]), Bytes: float64(s.Value[1])})
	}
	requests := []record.Request{}
	for name, amount := range amounts {
		requests = append(requests, record.Request{Category: category, Name: name, Amount: *amount})
	}
	slices.SortFunc(requests, func(a, b record.Request) int {
		return cmp.Or(byAmount(a.Amount, b.Amount), cmp.Compare(a.Name, b.Name))
	})
	return requests
}

// byAmount puts the larger first.
func byAmount(a, b record.Amount) int {
	return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(b.Bytes, a.Bytes))
}

// callers lists all who asked for a category's time.
func (t Tally) callers(category string) (callers []record.Caller) {
	for _, r := range t.Breakdown(ByCaller) {
		if r.Category == category {
			caller := record.Caller{Name: record.Symbol(r.Name), Share: r.Share, NsPerUnit: r.NsPerUnit}
			callers = append(callers, caller)
		}
	}
	return callers
}

// Askers joins the counts and the times of those who asked for a category's work, the most calls
// first. One that only frees memory has time and no calls, and one that asks seldom may have no time.
func Askers(requests []record.Request, category string, callers []record.Caller) []record.Row {
	rows := []record.Row{}
	places := map[record.Symbol]int{}
	for _, r := range requests {
		if r.Category == category {
			places[r.Name] = len(rows)
			rows = append(rows, record.Row{Name: string(r.Name), Amount: &r.Amount})
		}
	}
	for _, caller := range callers {
		place, counted := places[caller.Name]
		if !counted {
			place = len(rows)
			rows = append(rows, record.Row{Name: string(caller.Name), Amount: &record.Amount{}})
		}
		rows[place].Share = caller.Share
		rows[place].NsPerUnit = caller.NsPerUnit
	}
	return rows
}

// askerChanges is Askers for a diff, the largest change in calls first.
func askerChanges(d record.Diff, base, new []record.Request, category string) []record.RowChange {
	rows := []record.RowChange{}
	places := map[string]int{}
	rowOf := func(name string) *record.RowChange {
		key := identity(name)
		if _, known := places[key]; !known {
			places[key] = len(rows)
			rows = append(rows, record.RowChange{
				Change:     record.Change{Name: name, Category: category},
				BaseAmount: &record.Amount{},
				NewAmount:  &record.Amount{},
			})
		}
		return &rows[places[key]]
	}
	for _, c := range d.Callers {
		if c.Category == category {
			rowOf(c.Name).Change = c
		}
	}
	for _, r := range base {
		if r.Category == category {
			rowOf(string(r.Name)).BaseAmount.Add(r.Amount)
		}
	}
	for _, r := range new {
		if r.Category == category {
			rowOf(string(r.Name)).NewAmount.Add(r.Amount)
		}
	}
	moved := func(r record.RowChange) record.Amount {
		return record.Amount{
			Calls: math.Abs(r.NewAmount.Calls - r.BaseAmount.Calls),
			Bytes: math.Abs(r.NewAmount.Bytes - r.BaseAmount.Bytes),
		}
	}
	slices.SortStableFunc(rows, func(a, b record.RowChange) int { return byAmount(moved(a), moved(b)) })
	return rows
}
