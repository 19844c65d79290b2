package scripts

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
)

// A cached set-up serves later runs, whose queries may want other variables of it. So psql also lists those
// that nothing wants yet.

// listedVariable is a line that \set prints, which does not escape a value.
var listedVariable = regexp.MustCompile(`^([\w\pL]+) = '(.*)'\n$`)

// noteUnwanted takes the output of \set at the end of a step.
func (f *feed) noteUnwanted(listing string) {
	unwanted := sqlscript.Vars{}
	maps.Copy(unwanted, f.Before.Unwanted)
	for line := range strings.Lines(strings.TrimPrefix(listing, "\n") + "\n") {
		m := listedVariable.FindStringSubmatch(line)
		if m == nil { // as a value has several lines
			f.left.LacksUnwanted = true
			continue
		}
		name, value := m[1], m[2]
		_, earlier := unwanted[name]
		was, given := f.Vars[name]
		isAsked := name == ownDatabase || slices.Contains(f.Wanted, name) ||
			slices.Contains(sqlscript.Modes, name)
		if !isAsked && (earlier || !given || was != value) {
			unwanted[name] = value
		}
	}
	f.left.Unwanted = unwanted
}

// Wanting gives what the same shared steps would have left if those variables had been wanted.
// That is only sure without LacksUnwanted.
func (l Left) Wanting(wanted []string) Left {
	all := sqlscript.Vars{}
	maps.Copy(all, l.Unwanted)
	maps.Copy(all, l.Vars)
	l.Vars = maps.Collect(Settings(all).Only(wanted))
	maps.DeleteFunc(all, func(name, _ string) bool { return slices.Contains(wanted, name) })
	l.Unwanted = all
	return l
}
