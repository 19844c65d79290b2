package experiment

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/fault"
)

// point is the value of every parameter at one point of a sweep.
type point map[string]string

// sweep gives the points that the file's [params] and [choices] and the --set
// flags make, and notes the parameters that vary.
func (v *values) sweep(root *node, sets []string) (points []point) {
	params := v.table(root.field("params"))
	choices := v.table(root.field("choices"))
	v.declared = params.names()
	taken := map[string][]string{}
	for _, name := range v.declared {
		for _, item := range list(params.field(name)) {
			taken[name] = append(taken[name], v.raw(item))
		}
		if len(taken[name]) == 0 {
			v.failf(params.field(name), "the parameter %s needs a value", name)
			return nil
		}
	}
	given := v.applySets(params, sets, taken)

	points, swept, err := grid(v.declared, taken)
	v.keep(err)
	v.swept = swept
	fixed := map[string]bool{}
	for _, name := range slices.Concat(given, v.swept) {
		fixed[name] = true
	}
	for _, name := range choices.names() {
		v.applyChoice(name, v.table(choices.field(name)), points, fixed)
	}
	return points
}

// sweepVariables gives the points that --set makes for SQL files, whose parameters
// are psql's variables.
func (p *Plan) sweepVariables(sets []string) (points []point, err error) {
	taken := map[string][]string{}
	for _, set := range sets {
		name, values, err := parseSet(set, p.Params)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(values[1:], thousands.MatchString) {
			return nil, fault.Inputf("--set %s: commas separate a sweep's values, "+
				"so write a million as 1000000", set)
		}
		p.Params = append(p.Params, name)
		taken[name] = values
	}
	points, p.Swept, err = grid(p.Params, taken)
	return points, err
}

var thousands = regexp.MustCompile(`^0\d\d$`)

// parseSet reads one --set, which must not be for a name already given.
func parseSet(set string, given []string) (name string, values []string, err error) {
	name, text, ok := strings.Cut(set, "=")
	switch name = strings.TrimSpace(name); {
	case !ok:
		return "", nil, fault.Inputf("--set %s: write it as PARAM=VALUE, or PARAM=V1,V2 for a sweep", set)
	case slices.Contains(given, name):
		return "", nil, fault.Inputf("--set %s is given twice; for a sweep write --set %[1]s=V1,V2", name)
	}
	for value := range strings.SplitSeq(strings.ReplaceAll(text, `\,`, "\x00"), ",") {
		values = append(values, strings.TrimSpace(strings.ReplaceAll(value, "\x00", ",")))
	}
	return name, values, nil
}

// grid gives every mix of the values that the names take, and the names that take several.
func grid(names []string, taken map[string][]string) (points []point, swept []string, err error) {
	points = []point{{}}
	for _, name := range names {
		if len(slices.Compact(slices.Sorted(slices.Values(taken[name])))) < len(taken[name]) {
			return nil, nil, fault.Inputf("the parameter %s has the same value twice in %s",
				name, strings.Join(taken[name], ","))
		}
		if len(points)*len(taken[name]) > mostPoints {
			return nil, nil, fault.Inputf("the sweep has more than %d points; give fewer values", mostPoints)
		}
		if len(taken[name]) > 1 {
			swept = append(swept, name)
		}
		points = cross(points, name, taken[name])
	}
	return points, swept, nil
}

func cross(points []point, name string, values []string) []point {
	if len(values) == 1 {
		for _, p := range points {
			p[name] = values[0]
		}
		return points
	}
	var crossed []point
	for _, p := range points {
		for _, value := range values {
			next := maps.Clone(p)
			next[name] = value
			crossed = append(crossed, next)
		}
	}
	return crossed
}

// applySets puts the values of --set into taken, and returns the names given.
func (v *values) applySets(params *node, sets []string, taken map[string][]string) (given []string) {
	for _, set := range sets {
		switch name, values, err := parseSet(set, given); {
		case err != nil:
			v.keep(err)
		case len(v.declared) == 0:
			v.keep(fault.Inputf("--set %s: %s has no [params]; for a server setting use --setting",
				set, v.file))
		case params.field(name) == nil:
			v.keep(fault.Inputf("--set %s: %v", set, v.unknownParam(name)))
		default:
			given = append(given, name)
			taken[name] = nil
			for _, value := range values {
				value, ok := likeDefault(value, list(params.field(name))[0].kind)
				if !ok {
					v.keep(fault.Inputf("--set %s: %q is not a number of the kind that %s takes; "+
						"commas separate a sweep's values, so write a million as 1000000, 1_000_000 or 1e6",
						set, value, name))
				}
				taken[name] = append(taken[name], value)
			}
		}
	}
	return given
}

// plainNumber has no leading zero, which would be a thousands separator's trace.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9][\d_]*)(\.\d+)?([eE][+-]?\d+)?$`)

// likeDefault checks that a value is a number if the parameter's default is,
// and spells it as SQL wants it.
func likeDefault(value string, kind kind) (string, bool) {
	if kind != integerKind && kind != floatKind {
		return value, true
	}
	digits := strings.ReplaceAll(value, "_", "")
	number, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil || !plainNumber.MatchString(value):
		return value, false
	case kind == floatKind || !strings.ContainsAny(digits, ".eE"):
		return digits, true
	}
	return strconv.FormatFloat(number, 'f', -1, 64), number == math.Trunc(number)
}

// applyChoice gives each point the defaults of [choices.name.VALUE], but for
// the parameters in fixed.
func (v *values) applyChoice(name string, options *node, points []point, fixed map[string]bool) {
	if options == nil || v.err != nil {
		return
	}
	if !slices.Contains(v.declared, name) {
		v.failf(options, "%v", v.unknownParam(name))
		return
	}
	for _, option := range options.names() {
		v.table(options.field(option), v.declared...)
	}
	for _, p := range points {
		chosen := options.field(p[name])
		if chosen == nil {
			v.keep(fault.Inputf("unknown %s %q; %s", name, p[name], fault.Suggest(p[name], options.names())))
			return
		}
		for _, key := range chosen.names() {
			if !fixed[key] {
				p[key] = v.raw(chosen.field(key))
			}
		}
	}
}
