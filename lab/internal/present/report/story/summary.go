package story

import (
	"fmt"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// Summary tells the story of several runs. The details of each are in its own report.
func Summary(s analysis.Summary, style Style) doc.Doc {
	all := newTally(s.Tally, style)
	all.several = true
	var names, servers []string
	var runs []*run
	var directories doc.Facts
	var skipped doc.List
	for _, m := range s.Members {
		r := newRun(m.Run, style)
		r.Dir = m.Dir
		runs = append(runs, r)
		names = appendNew(names, m.Name)
		servers = appendNew(servers, r.servers()...)
		directories = append(directories, doc.Fact{Name: withShard(m), Value: m.Dir})
		for _, line := range r.skips() {
			skipped = append(skipped, m.Name+"/"+line)
		}
	}
	doubts := allDoubts(s, runs)
	sentences := all.sentences()
	if sentences == nil {
		sentences = []doc.Lead{claim("No result has a baseline to be compared with")}
	}
	sentences = append(sentences, agreementFindings(runs...)...)
	d := doc.Doc{
		Title:    "Summary of " + several(names, mostNamed),
		Subtitle: "PostgreSQL " + and(servers),
		Sections: []doc.Section{
			style.withCacheNote(style.opening(summaryAlerts(s, runs), sentences, len(doubts)), runs...),
			{ID: "results", Title: "Results", Blocks: all.table()},
			{ID: "skipped", Title: "Skipped", Blocks: listOrNothing(skipped)},
			style.warnings(doubts),
		},
	}
	for _, r := range runs {
		d.Advice = appendNew(d.Advice, r.advice()...)
	}
	if !style.Sent {
		d.Sections = append(d.Sections, doc.Section{ID: "runs", Title: "The runs", Blocks: []doc.Block{
			directories, doc.Note("To look deeper, give one of these to splab report, or add --full."),
		}})
	}
	if style.Full {
		d.Sections = append(d.Sections, setups(s, runs)...)
	} else if style.Sent {
		d.Subtitle = ""
		for i := range d.Sections { // as a mail has no headings
			d.Sections[i].Title = ""
		}
		d.Sections = append(d.Sections, doc.Section{ID: "setup", Blocks: provenance(runs...)})
	}
	return d
}

func setups(s analysis.Summary, runs []*run) []doc.Section {
	var sections []doc.Section
	for i, m := range s.Members {
		setup := runs[i].setup()
		if i > 0 {
			setup = runs[i].setupBeside(runs[0], withShard(s.Members[0]))
		}
		sections = append(sections, doc.Section{
			ID: fmt.Sprint("setup-", i+1), Title: "How " + withShard(m) + " was measured", Blocks: setup,
			Appendix: true,
		})
	}
	return sections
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

func summaryAlerts(s analysis.Summary, runs []*run) []doc.Alert {
	var alerts []doc.Alert
	if s.Missing != nil {
		alerts = append(alerts,
			doc.Alert("This summary is incomplete: there is no run of "+several(s.Missing, mostNamed)+"."))
	}
	for _, d := range s.Diagnostics {
		alerts = append(alerts, doc.Alert(runs[0].doubt(d)))
	}
	for i, m := range s.Members {
		for _, alert := range runs[i].alerts() {
			alerts = append(alerts, doc.Alert(m.Name+": ")+alert)
		}
	}
	return alerts
}

// allDoubts gives a warning once, after the names of the experiments that raised it, unless all did.
// A short report does not repeat those that open it.
func allDoubts(s analysis.Summary, runs []*run) []record.Diagnostic {
	isFull := runs[0].Full
	var raised []record.Diagnostic
	var names []string
	for i, m := range s.Members {
		names = appendNew(names, m.Name)
		own := runs[i].Diagnostics
		if !isFull {
			own = runs[i].otherDoubts()
		}
		for _, d := range own {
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
	if isFull {
		return record.Distinct(s.Diagnostics, distinct)
	}
	return distinct
}

// setupBeside is the set-up less what it has in common with that of an earlier member, if
// the two describe their servers by the same facts.
func (r *run) setupBeside(earlier *run, name string) []doc.Block {
	own := r.apparatus()
	other := earlier.apparatus()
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
		doc.Note("What is not said of the machine and the servers is as for " + name + "."),
		slices.Concat(differing, r.procedure()),
	}, repetition(r)...)
}
