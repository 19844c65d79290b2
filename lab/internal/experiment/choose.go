package experiment

import (
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/script"
)

// finish works out what follows from a case's scripts: what each connection
// must repeat, and whether the case needs a database of its own.
func (c *Case) finish() error {
	for _, statement := range slices.Concat(c.Shared, c.Setup, c.Session, c.Reset, c.SQL, c.Check, c.After) {
		if statement.Begins("alter", "system") {
			return fault.Inputf("%s: ALTER SYSTEM would reach every variant; use SET, or --setting for the whole server", statement.Place(0))
		}
	}
	for _, statement := range c.SQL {
		if statement.Gexec {
			return fault.Inputf(`%s: \gexec cannot be timed; use it in the set-up, or time a DO block`, statement.Place(0))
		}
		if statement.CopyIn && (c.Protocol != Simple || c.Copies > 0) {
			return fault.Inputf("%s: COPY FROM stdin can be timed only with the simple protocol, and without copies", statement.Place(0))
		}
	}
	for _, setup := range []script.Script{c.Shared, c.Setup} {
		if open := setup.OpenTransaction(); open < len(setup) {
			return fault.Inputf("%s: the set-up never commits this transaction; add COMMIT", setup[open].Place(0))
		}
	}
	shared, err := c.Shared.SessionPart()
	if err != nil {
		return err
	}
	both, err := slices.Concat(c.Shared, c.Setup).SessionPart()
	if err != nil {
		return err
	}
	c.Session = slices.Concat(both, c.Session)
	if len(both)-len(shared) == len(c.Setup) {
		c.Setup = nil // all of it is in Session now
	} else {
		c.Setup, c.Isolated = slices.Concat(shared, c.Setup), true
	}
	return nil
}

// Variants names the plan's variants, in order.
func (p *Plan) Variants() []string {
	var names []string
	for _, c := range p.Cases {
		if !slices.Contains(names, c.Variant) {
			names = append(names, c.Variant)
		}
	}
	return names
}

// choose applies --variant, --baseline and --setting.
func (p *Plan) choose(choices Choices) error {
	all := p.Variants()
	chosen := slices.Clone(choices.Variants)
	for i, name := range chosen {
		if chosen[i] = strings.TrimSpace(name); chosen[i] != "all" && !slices.Contains(all, chosen[i]) {
			return fault.Inputf("--variant: %s has no variant %q; %s", p.Name, name, fault.Suggest(name, all))
		}
	}
	if len(chosen) == 0 && len(p.Optional) < len(all) {
		chosen = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(p.Optional, name) })
	} else if len(chosen) == 0 || slices.Contains(chosen, "all") {
		chosen = all
	}
	switch {
	case choices.Baseline == "" && !slices.Contains(chosen, p.Baseline):
		p.Baseline = chosen[0]
	case choices.Baseline == "":
	case !slices.Contains(all, choices.Baseline):
		return fault.Inputf("--baseline: %s has no variant %q; %s", p.Name, choices.Baseline, fault.Suggest(choices.Baseline, all))
	default:
		p.Baseline, chosen = choices.Baseline, append(chosen, choices.Baseline)
	}
	p.Cases = slices.DeleteFunc(p.Cases, func(c Case) bool { return !slices.Contains(chosen, c.Variant) })
	return p.settle(choices.Settings)
}

// settle moves the settings that all cases share into the plan.
func (p *Plan) settle(flags []string) error {
	p.Settings = maps.Clone(p.Cases[0].Settings)
	for _, c := range p.Cases {
		maps.DeleteFunc(p.Settings, func(name, value string) bool { return c.Settings[name] != value })
	}
	for _, flag := range flags {
		name, value, ok := strings.Cut(flag, "=")
		if !ok {
			return fault.Inputf("--setting %s: write it as GUC=VALUE, as in work_mem=64MB", flag)
		}
		if value = strings.TrimSpace(value); len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'' {
			value = value[1 : len(value)-1] // as pasted from postgresql.conf
		}
		p.Settings[strings.ToLower(strings.TrimSpace(name))] = value
	}
	for _, c := range p.Cases {
		for name := range p.Settings {
			delete(c.Settings, name)
		}
	}
	return nil
}
