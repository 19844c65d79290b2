package report

import (
	"fmt"
	"io"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis"
	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc/web"
	"splab/lab/internal/present/report/story"
	"splab/lab/internal/record"
)

var onPage = story.Style{Full: true}

func runPage(w io.Writer, saved *record.Run, load Profiles, _ Options) error {
	run := *saved
	var results []record.Result
	var loaded []*profile.Profile
	for _, result := range run.Results {
		if result.Profile == "" {
			continue
		}
		p, err := load(&result)
		if err != nil {
			run.Doubts = run.With(record.Diagnostic{
				Code:    record.NoProfile,
				Results: []string{result.Name},
				Text:    fmt.Sprintf("%s has no flame graph: %v", result.Name, err),
			})
			continue
		}
		results = append(results, result)
		loaded = append(loaded, p)
	}
	var profiles []web.Profile
	for i, stacks := range attribute.MatchedStacks(record.Wall, loaded...) {
		result := &results[i]
		flame := flameOf(result.Name, stacks, result.NsPerUnit, run.Unit)
		flame.Base = result.Baseline
		flame.Build = run.KeyOf(result).Build
		if result.Gap != nil {
			flame.Culprits = story.Culprits(*result.Gap)
		}
		profiles = append(profiles, flame)
	}
	return web.Write(w, story.Run(&run, onPage), profiles...)
}

func summaryPage(w io.Writer, s analysis.Summary, _ Options) error {
	return web.Write(w, story.Summary(s, onPage))
}

func explanationPage(w io.Writer, e record.Explanation, p *profile.Profile, _ Options) error {
	return web.Write(w, story.Explanation(e, onPage),
		flameOf(e.Source, attribute.Stacks(p), e.NsPerUnit, e.Unit))
}

func flameOf(name string, stacks []attribute.Stack, ns *record.Estimate, unit string) web.Profile {
	if ns == nil {
		return web.Profile{
			Name: name, Stacks: attribute.Scaled(stacks, 1), Unit: record.Unit{Quantity: record.Share},
		}
	}
	return web.Profile{Name: name, Stacks: attribute.Scaled(stacks, ns.Value), Unit: record.NsPer(unit)}
}

func diffPage(w io.Writer, d profileDiff, _ Options) error {
	before, after := d.stacks()
	base := web.Profile{Name: "base", Stacks: before, Unit: d.Unit}
	next := web.Profile{Name: "new", Base: base.Name, Stacks: after, Unit: d.Unit}
	next.Culprits = story.Culprits(d.Diff)
	if !attribute.SameBuild(d.base, d.next) {
		next.Build = next.Name
	}
	return web.Write(w, story.Diff(d.Diff, onPage), base, next)
}
