package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc/web"
	"splab/lab/internal/present/report/story"
	"splab/lab/internal/record"
)

func runPage(w io.Writer, saved *record.Run, load func(result string) (*profile.Profile, error)) error {
	run := *saved
	run.Warnings = slices.Clone(run.Warnings)
	var results []record.Result
	var loaded []*profile.Profile
	for _, res := range run.Results {
		if res.Profile == "" || load == nil {
			continue
		}
		p, err := load(res.Name)
		if err != nil {
			run.Warnings = append(run.Warnings, fmt.Sprintf("%s has no flame graph: %v", res.Name, err))
			continue
		}
		results, loaded = append(results, res), append(loaded, p)
	}
	var profiles []web.Profile
	for i, stacks := range attribute.MatchedStacks(loaded...) {
		profiles = append(profiles, flameOf(results[i].Name, stacks, results[i].NsPerUnit, run.Unit))
	}
	return web.Write(w, story.Run(&run), profiles)
}

func explanationPage(w io.Writer, e record.Explanation, p *profile.Profile) error {
	return web.Write(w, story.Explanation(e), []web.Profile{flameOf(e.Source, attribute.Stacks(p), e.NsPerUnit, e.Unit)})
}

func flameOf(name string, stacks []attribute.Stack, ns *record.Estimate, unit string) web.Profile {
	if ns == nil {
		return web.Profile{Name: name, Stacks: scaled(stacks, 1), Unit: "share"}
	}
	return web.Profile{Name: name, Stacks: scaled(stacks, ns.Value), Unit: "ns/" + cmp.Or(unit, "unit")}
}

func diffPage(w io.Writer, d record.Diff, base, next *profile.Profile) error {
	before, after := sides(d, base, next)
	return web.Write(w, story.Diff(d), []web.Profile{
		{Name: "base", Stacks: before, Unit: d.Unit},
		{Name: "new", Stacks: after, Unit: d.Unit},
	})
}
