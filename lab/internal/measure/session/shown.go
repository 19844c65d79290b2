package session

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/secret"
)

// Reports quote a result's SQL, and are sent to others. Rows of a dump can get into that SQL through \gset,
// set_config() and EXECUTE. So a value is shown only if the user's own code has it.

// constant matches a string, even one that is cut short, or a number that is long enough to mean someone.
var constant = regexp.MustCompile(`'((?:[^']|'')*)(?:'|$)|\$\w*\$([^$]*)\$\w*\$|\b(\d[\d.]{3,})\b`)

// isSlight matches the values that say nothing about anyone.
var isSlight = regexp.MustCompile(`^(?i:[tf]|true|false|-?\d{0,3})$`)

// setupText is the beginning of the shared set-up, and then of the result's own.
func (r *result) setupText() string { return r.Excerpt(true) + r.Excerpt(false) }

// computed gives the variables and the custom settings to which the set-up gave values that its text lacks.
func (r *result) computed(left scripts.Left) map[string]string {
	code := r.setupText() + fmt.Sprint(r.Vars, r.given())
	values := maps.Collect(left.Settings.Only(left.Custom))
	maps.Copy(values, left.Vars)
	maps.DeleteFunc(values, func(name, value string) bool {
		return isSlight.MatchString(value) || strings.Contains(code, value) ||
			experiment.IsPsqlVariable(name) || slices.Contains(sqlscript.Modes, name)
	})
	return values
}

// takenFromData is computed, for a set-up that may have read those values from a dump or a file.
func (r *result) takenFromData(left scripts.Left) map[string]string {
	loadsFile := func(s *experiment.Step) bool { return s.Archive || s.Dump != "" || s.ReadsFile }
	if !slices.ContainsFunc(r.Setup, loadsFile) {
		return nil
	}
	return r.computed(left)
}

// scriptsWithout gives r's scripts with those variables as they were written. They are empty if an \if
// needs one.
func (r *result) scriptsWithout(variables map[string]string, left scripts.Left) experiment.Scripts {
	vars := r.varsAfter(left)
	maps.DeleteFunc(vars, func(name, _ string) bool { return variables[name] != "" })
	written, _ := r.Variant.Scripts(vars)
	return written
}

func (r *result) shownSettings(settings map[string]string) map[string]string {
	shown := maps.Clone(settings)
	for name := range shown {
		if r.fromData[name] != "" {
			shown[name] = "?"
		}
	}
	return shown
}

func (r *result) shownCheck() record.Check {
	check := r.first
	check.Settings = r.shownSettings(check.Settings)
	return check
}

func (r *result) shownText(statement sqlscript.Statement) string {
	if len(r.fromData) == 0 {
		return statement.Shown()
	}
	return withoutData(statement.Shown(), r.shown.SQL.String())
}

const routinesCode = "select string_agg(prosrc, ' ') from pg_catalog.pg_proc where oid >= 16384"

// hideData takes the secrets and the user's data out of a profile's SQL.
func (r *result) hideData(ctx context.Context, p *profile.Profile) error {
	rows, err := r.site.ask(ctx, r.home().name, routinesCode)
	if err != nil {
		return err
	}
	code := rows[0][0] + r.setupText() + r.shown.Session.String() + r.shown.SQL.String()
	if r.Pgbench != nil {
		code += r.load.script.Text
	}
	record.EditPlaces(p, func(place *record.Place) {
		if place.Kind == record.InStatement {
			place.Name = withoutData(place.Name, code)
		}
		*place = secret.HideWithin(*place, nil)
	})
	return nil
}

// withoutData has a ? for each constant of sql that code lacks, as the probe has for those that vary.
func withoutData(sql, code string) string {
	return constant.ReplaceAllStringFunc(sql, func(written string) string {
		if content := constant.ReplaceAllString(written, "$1$2$3"); strings.Contains(code, content) {
			return written
		}
		return "?"
	})
}
