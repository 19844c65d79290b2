package experiment

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/fault"
)

// Part is one of the experiments of a command.
type Part struct {
	// Name is its plan's, with a number if an earlier part has that too.
	Name string
	Plan *Plan
	// Args and Choices are those of a command that runs it alone.
	Args    []string
	Choices Choices
}

// AreSeveral reports whether args name several experiments, and not the SQL files of one.
func AreSeveral(builtins fs.FS, args []string) bool {
	return len(args) > 1 && slices.ContainsFunc(args, func(arg string) bool { return isWhole(builtins, arg) })
}

// LoadAll is Load for a command line that may name several experiments. Each takes the variants
// and parameters that it has, and one that has none of the variants is left out.
func LoadAll(builtins fs.FS, args []string, choices Choices) ([]Part, error) {
	if !AreSeveral(builtins, args) {
		plan, err := Load(builtins, args, choices)
		if err != nil {
			return nil, err
		}
		return []Part{{Name: plan.Name, Plan: plan, Args: args, Choices: choices}}, nil
	}
	var parts []Part
	var variants, params []string
	for i, arg := range args {
		if slices.Contains(args[:i], arg) {
			return nil, fault.Inputf("%s is given twice", arg)
		}
		if !isWhole(builtins, arg) && exists(arg) {
			return nil, fault.Inputf("%s cannot go beside whole experiments; compare SQL files in a "+
				"command of their own, and join the runs with `splab report RUN...`", arg)
		}
		whole, err := Load(builtins, []string{arg}, Choices{Variants: []string{"all"}})
		if err != nil {
			return nil, err
		}
		variants = append(variants, whole.VariantNames()...)
		params = append(params, whole.Params...)
		part := Part{Name: freeName(whole.Name, parts), Args: []string{arg},
			Choices: choicesWithin(choices, whole)}
		if len(choices.Variants) > 0 && len(part.Choices.Variants) == 0 {
			continue
		}
		if part.Plan, err = Load(builtins, part.Args, part.Choices); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, checkChoicesAmong(choices, variants, params)
}

// freeName ignores case, as a part's name is also a directory's.
func freeName(name string, parts []Part) string {
	free := name
	hasIt := func(p Part) bool { return strings.EqualFold(p.Name, free) }
	for n := 2; slices.ContainsFunc(parts, hasIt); n++ {
		free = name + "-" + strconv.Itoa(n)
	}
	return free
}

func paramOf(set string) string {
	name, _, _ := strings.Cut(set, "=")
	return strings.TrimSpace(name)
}

// choicesWithin leaves out the choices that name what a plan lacks.
func choicesWithin(c Choices, p *Plan) Choices {
	variants := append(p.VariantNames(), "all")
	c.Variants = slices.DeleteFunc(slices.Clone(c.Variants), func(name string) bool {
		return !slices.Contains(variants, strings.TrimSpace(name))
	})
	c.Set = slices.DeleteFunc(slices.Clone(c.Set), func(set string) bool {
		return !slices.Contains(p.Params, paramOf(set))
	})
	if !slices.Contains(variants, c.Baseline) {
		c.Baseline = ""
	}
	return c
}

// checkChoicesAmong refuses a choice that no experiment took.
func checkChoicesAmong(c Choices, variants, params []string) error {
	for _, name := range append(slices.Clone(c.Variants), c.Baseline) {
		if name = strings.TrimSpace(name); name != "" && name != "all" && !slices.Contains(variants, name) {
			return fault.Inputf("none of the experiments has a variant %q; %s",
				name, fault.Suggest(name, variants))
		}
	}
	for _, set := range c.Set {
		if name := paramOf(set); !slices.Contains(params, name) {
			return fault.Inputf("--set %s: none of the experiments has that parameter; %s",
				set, fault.Suggest(name, params))
		}
	}
	return nil
}

// Shard deals the parts out to so many shards in turn, and returns the kth, counting from 1.
// A survey is dealt a variant at a time. The order of the parts makes no difference, as
// the shells of two machines may sort a pattern's files differently.
func Shard(parts []Part, k, shards int) ([]Part, error) {
	byArgs := func(a, b Part) int { return slices.Compare(a.Args, b.Args) }
	dealt := 0
	isOurs := func() bool {
		dealt++
		return (dealt-1)%shards == k-1
	}
	var ours []Part
	for _, part := range slices.SortedFunc(slices.Values(parts), byArgs) {
		if !part.Plan.Survey {
			if isOurs() {
				ours = append(ours, part)
			}
			continue
		}
		names := slices.DeleteFunc(part.Plan.VariantNames(), func(string) bool { return !isOurs() })
		if len(names) > 0 {
			part.Plan = part.Plan.Only(func(v Variant) bool { return slices.Contains(names, v.Name) })
			part.Choices.Variants = names
			ours = append(ours, part)
		}
	}
	if ours == nil {
		return nil, fault.Inputf("--shard %d/%d would be empty, as there is work for only %d; "+
			"make fewer shards", k, shards, dealt)
	}
	return ours, nil
}
