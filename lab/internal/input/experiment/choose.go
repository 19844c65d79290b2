package experiment

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/fault"
)

// CheckOutsideWrites refuses a statement that plainly writes outside the database, unless that is allowed.
func (p *Plan) CheckOutsideWrites() error {
	if p.AllowOutsideWrites {
		return nil
	}
	return p.outsideWrite
}

// VariantNames names the plan's variants, in order.
func (p *Plan) VariantNames() []string {
	var names []string
	for _, c := range p.Variants {
		if !slices.Contains(names, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// choose applies --variant, --baseline, --restore, --answers, --ignore and --setting.
func (p *Plan) choose(choices Choices) error {
	p.Restore = cmp.Or(choices.Restore, p.Restore)
	if given, ok := answersWords[choices.Answers]; ok {
		p.Answers = given
	}
	p.Ignore = choices.Ignore
	p.AllowOutsideWrites = choices.AllowOutsideWrites
	all := p.VariantNames()
	chosen := slices.Clone(choices.Variants)
	for i, name := range chosen {
		chosen[i] = strings.TrimSpace(name)
		if chosen[i] != "all" && !slices.Contains(all, chosen[i]) {
			return fault.Inputf("--variant: %s has no variant %q; %s", p.Name, name, fault.Suggest(name, all))
		}
	}
	p.Named = slices.DeleteFunc(append(slices.Clone(chosen), choices.Baseline), func(name string) bool {
		return name == "" || name == "all"
	})
	if len(chosen) == 0 && len(p.Optional) < len(all) {
		chosen = slices.DeleteFunc(slices.Clone(all), func(name string) bool {
			return slices.Contains(p.Optional, name)
		})
	} else if len(chosen) == 0 || slices.Contains(chosen, "all") {
		chosen = slices.Clone(all)
	}
	switch {
	case choices.Baseline == "" && !slices.Contains(chosen, p.Baseline):
		p.Baseline = chosen[0]
	case choices.Baseline == "":
	case p.Survey:
		return fault.Inputf("--baseline: the variants of %s are not compared with each other; "+
			"its baseline is the first --pg", p.Name)
	case !slices.Contains(all, choices.Baseline):
		return fault.Inputf("--baseline: %s has no variant %q; %s",
			p.Name, choices.Baseline, fault.Suggest(choices.Baseline, all))
	default:
		p.Baseline = choices.Baseline
		chosen = append(chosen, choices.Baseline)
	}
	p.NotChosen = slices.DeleteFunc(all, func(name string) bool { return slices.Contains(chosen, name) })
	*p = *p.Only(func(c Variant) bool { return slices.Contains(chosen, c.Name) })
	return p.settle(choices.Settings)
}

// Only is the plan with those variants alone. Each job of a survey takes its share of the time with it.
func (p *Plan) Only(wanted func(Variant) bool) *Plan {
	part := *p
	part.Variants = slices.DeleteFunc(slices.Clone(p.Variants), func(c Variant) bool { return !wanted(c) })
	if p.Survey {
		share := p.Time / time.Duration(len(p.Variants)) * time.Duration(len(part.Variants))
		part.Time = max(share.Round(time.Second), min(p.Time, DefaultTime))
	}
	return &part
}

// settle moves the settings that all variants share into the plan.
func (p *Plan) settle(flags []string) error {
	p.Settings = maps.Clone(p.Variants[0].Settings)
	for _, c := range p.Variants {
		maps.DeleteFunc(p.Settings, func(name, value string) bool { return c.Settings[name] != value })
	}
	for _, flag := range flags {
		name, value, ok := strings.Cut(flag, "=")
		if !ok {
			return fault.Inputf("--setting %s: write it as GUC=VALUE, as in work_mem=64MB", flag)
		}
		value = strings.TrimSpace(value)
		if len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'' {
			value = value[1 : len(value)-1] // as pasted from postgresql.conf
		}
		p.Settings[strings.ToLower(strings.TrimSpace(name))] = value
	}
	for _, c := range p.Variants {
		for name := range p.Settings {
			delete(c.Settings, name)
		}
	}
	return nil
}
