package session

import (
	"context"
	"regexp"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
	"splab/lab/internal/secret"
)

// constant matches a string, even one that is cut short, or a number that is long enough to mean someone.
var constant = regexp.MustCompile(`'(?:[^']|'')*(?:'|$)|\b\d[\d.]{3,}\b`)

const routinesCode = "select string_agg(prosrc, ' ') from pg_catalog.pg_proc where oid >= 16384"

// hideData takes the secrets and the user's data out of a profile's SQL, which reports quote. A statement
// that EXECUTE has built may hold the values of a row. So a constant stays only if the user's code has it.
func (r *result) hideData(ctx context.Context, p *profile.Profile) error {
	rows, err := r.site.ask(ctx, r.home().name, routinesCode)
	if err != nil {
		return err
	}
	code := rows[0][0] + r.Session.String() + r.SQL.String()
	if r.load != nil {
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
		if strings.Contains(code, strings.Trim(written, "'")) {
			return written
		}
		return "?"
	})
}
