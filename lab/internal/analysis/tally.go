package analysis

import (
	"cmp"
	"math"
	"slices"

	"splab/lab/internal/record"
)

// Member is one of the runs of a summary.
type Member struct {
	// Name tells its results from those of the others.
	Name string
	Dir  string
	Run  *record.Run
}

// Entry is a result of a member.
type Entry struct {
	Member
	Result *record.Result
}

// Tally sorts the results of some runs by verdict. Slower has the worst first, Faster the best,
// and the others the highest ratio.
type Tally struct {
	Slower, Faster, Same, Unclear []Entry
	// Voided have a ratio that says nothing. Lone are no baseline, and have none with the same load.
	Voided, Lone []Entry
	// Means has one for each build that is compared with another, or a single one between variants.
	Means []Mean
}

// Mean is the geometric mean of some ratios.
type Mean struct {
	// Server is the one whose times are over the baseline's. It is empty between variants.
	Server  string `json:"server,omitempty"`
	Results int    `json:"results"`
	// Ratio's interval runs from the mean of the low ends to that of the high ones. The results of
	// a run share restarts and layouts, and it holds even if their errors go wholly together.
	Ratio record.Estimate `json:"ratio"`
}

// TallyOf counts each result once.
func TallyOf(members ...Member) Tally {
	var t Tally
	var compared []Entry
	for _, m := range members {
		for i := range m.Run.Results {
			result := &m.Run.Results[i]
			switch entry := (Entry{Member: m, Result: result}); {
			case m.Run.IsBaseline(result):
			case BaselineOf(m.Run, result) == nil, HasOtherLoad(m.Run, result):
				t.Lone = append(t.Lone, entry)
			case m.Run.Voided(result):
				t.Voided = append(t.Voided, entry)
			default:
				compared = append(compared, entry)
			}
		}
	}
	t.Means = means(compared)
	slices.SortStableFunc(compared, func(a, b Entry) int {
		return cmp.Compare(b.Result.Ratio.Value, a.Result.Ratio.Value)
	})
	for _, entry := range compared {
		switch entry.Result.Verdict {
		case record.Slower:
			t.Slower = append(t.Slower, entry)
		case record.Faster:
			t.Faster = slices.Insert(t.Faster, 0, entry)
		case record.Same:
			t.Same = append(t.Same, entry)
		default:
			t.Unclear = append(t.Unclear, entry)
		}
	}
	return t
}

func means(compared []Entry) []Mean {
	var all []Mean
	for _, entry := range compared {
		server := entry.Run.KeyOf(entry.Result).Build
		i := slices.IndexFunc(all, func(m Mean) bool { return m.Server == server })
		if i < 0 {
			i = len(all)
			all = append(all, Mean{Server: server})
		}
		sum := &all[i]
		sum.Results++
		sum.Ratio.Value += math.Log(entry.Result.Ratio.Value)
		sum.Ratio.Low += math.Log(entry.Result.Ratio.Low)
		sum.Ratio.High += math.Log(entry.Result.Ratio.High)
	}
	for i, sum := range all {
		mean := func(logs float64) float64 { return math.Exp(logs / float64(sum.Results)) }
		all[i].Ratio = record.Estimate{
			Value: mean(sum.Ratio.Value), Low: mean(sum.Ratio.Low), High: mean(sum.Ratio.High),
		}
	}
	return all
}

// MostUnseen is the unclear result that could hide the largest regression. There must be one.
func (t Tally) MostUnseen() Entry {
	return slices.MaxFunc(t.Unclear, func(a, b Entry) int {
		return cmp.Compare(a.Result.Ratio.High, b.Result.Ratio.High)
	})
}
