package story

import (
	"fmt"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// Summary tells the story of several runs. The details of each are in its own report.
func Summary(s analysis.Summary) doc.Doc {
	all := tally{Tally: s.Tally, several: true}
	var names, servers []string
	var directories doc.Facts
	var skipped doc.List
	var appendices []doc.Section
	for i, m := range s.Members {
		r := newRun(m.Run)
		names = appendNew(names, m.Name)
		servers = appendNew(servers, r.servers()...)
		directories = append(directories, doc.Fact{Name: withShard(m), Value: m.Dir})
		for _, line := range r.skips() {
			skipped = append(skipped, m.Name+"/"+line)
		}
		var setup []doc.Block
		if i == 0 {
			setup = r.setup()
		} else {
			setup = r.setupBeside(s.Members[0])
		}
		appendices = append(appendices, doc.Section{
			ID: fmt.Sprint("setup-", i+1), Title: "How " + withShard(m) + " was measured", Blocks: setup,
			Appendix: true,
		})
	}
	doubts := allDoubts(s)
	sentences := all.sentences()
	if sentences == nil {
		sentences = []doc.Lead{claim("No result has a baseline to be compared with")}
	}
	return doc.Doc{
		Title:    "Summary of " + several(names, mostNamed),
		Subtitle: "PostgreSQL " + and(servers),
		Sections: append([]doc.Section{
			{ID: "findings", Blocks: opening(summaryAlerts(s), sentences, len(doubts.Diagnostics))},
			{ID: "results", Title: "Every result", Blocks: all.table()},
			{ID: "runs", Title: "The runs", Blocks: []doc.Block{
				directories, doc.Note("For the details of one, give its directory to splab report."),
			}},
			{ID: "skipped", Title: "Skipped", Blocks: listOrNothing(skipped)},
			warnings(doubts),
		}, appendices...),
	}
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func withShard(m analysis.Member) string {
	if set := m.Run.Set; set != nil && set.Shards > 0 {
		return fmt.Sprintf("%s (shard %d/%d)", m.Name, set.Shard, set.Shards)
	}
	return m.Name
}

func summaryAlerts(s analysis.Summary) []doc.Alert {
	var alerts []doc.Alert
	if s.Missing != nil {
		alerts = append(alerts,
			doc.Alert("This summary is incomplete: there is no run of "+several(s.Missing, mostNamed)+"."))
	}
	for _, d := range s.Diagnostics {
		alerts = append(alerts, doc.Alert(d.String()))
	}
	for _, m := range s.Members {
		for _, alert := range newRun(m.Run).alerts() {
			alerts = append(alerts, doc.Alert(m.Name+": ")+alert)
		}
	}
	return alerts
}

// allDoubts gives a warning once, after the names of the experiments that raised it, unless all did.
func allDoubts(s analysis.Summary) record.Doubts {
	var raised []record.Diagnostic
	var names []string
	for _, m := range s.Members {
		names = appendNew(names, m.Name)
		for _, d := range m.Run.Diagnostics {
			d.Results = []string{m.Name}
			raised = append(raised, d)
		}
	}
	distinct := record.Distinct(raised)
	for i, d := range distinct {
		if len(d.Results) < len(names) {
			distinct[i].Text = and(d.Results) + ": " + d.Text
		}
	}
	return record.NewDoubts(slices.Concat(s.Diagnostics, distinct)...)
}

// setupBeside is the set-up less what it has in common with that of an earlier member, if
// the two describe their servers by the same facts.
func (r *run) setupBeside(earlier analysis.Member) []doc.Block {
	own := r.apparatus()
	other := newRun(earlier.Run).apparatus()
	if !slices.EqualFunc(own, other, func(a, b doc.Fact) bool { return a.Name == b.Name }) {
		return r.setup()
	}
	var differing doc.Facts
	for i, fact := range own {
		if fact != other[i] || fact.Name == serverFact {
			differing = append(differing, fact)
		}
	}
	return append([]doc.Block{
		doc.Note("What is not said of the machine and the servers is as for " + withShard(earlier) + "."),
		slices.Concat(differing, r.procedure()),
	}, r.repetition()...)
}
