package session

import (
	"context"
	"maps"
	"regexp"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
	"splab/lab/internal/secret"
)

// Reports quote a result's SQL, and are sent to others. Rows of a dump can get into that SQL through \gset,
// set_config() and EXECUTE. So a value is shown only if the user's own code has it.

// constant matches a string, even one that is cut short, or a number that is long enough to mean someone.
var constant = regexp.MustCompile(`'((?:[^']|'')*)(?:'|$)|\$\w*\$([^$]*)\$\w*\$|\b(\d[\d.]{3,})\b`)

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

// hideData takes the secrets and the user's data out of a profile's SQL. Before that changes the
// SQL, it finds it in the user's files.
func (r *result) hideData(ctx context.Context, p *profile.Profile) error {
	code, err := r.site.Value(ctx, r.home().Name, routinesCode)
	if err != nil {
		return err
	}
	code += r.setup.Text() + r.shown.Session.String() + r.shown.SQL.String()
	if r.Pgbench != nil {
		code += r.load.script.Text
	}
	functions := record.TakeFunctionTexts(p)
	locate(p, functions, r.definitions(), r.shown.SQL)
	hasLines := map[string]bool{}
	record.EditPlaces(p, func(place *record.Place) {
		switch place.Kind {
		case record.InStatement:
			place.Name = withoutData(place.Name, code)
		case record.InLine:
			hasLines[place.Name] = true
			if strings.HasPrefix(place.Name, record.DoBlock) {
				place.Text = withoutData(place.Text, code)
			}
		}
		*place = secret.HideWithin(*place, nil)
	})
	for _, function := range functions {
		if function.InC || hasLines[function.Name] && mayBeListed(function, code) {
			record.NoteFunctionText(p, secret.HideWithin(function, nil))
		}
	}
	return nil
}

// mayBeListed is false for a DO block that EXECUTE may have built from data, and for a function whose
// lines would lose their numbers once a secret of several lines is hidden.
func mayBeListed(function record.FunctionText, code string) bool {
	if strings.HasPrefix(function.Name, record.DoBlock) && withoutData(function.Text, code) != function.Text {
		return false
	}
	return strings.Count(secret.Hide(function.Text), "\n") == strings.Count(function.Text, "\n")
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
