package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// A locale decides the order of text, and how long it takes to compare. So a variant's database
// gets the one that its set-up was written for, and a warning says when it cannot.

// createRoot makes the empty database in which a variant's set-up begins.
func (s *site) createRoot(ctx context.Context, v *experiment.Variant, root *stage) (err error) {
	var from *experiment.Step
	for _, step := range v.Setup {
		if root.locale != (record.Locale{}) {
			break
		}
		from = step
		if root.locale, err = (scripts.Job{Sender: s.Sender, Step: step}).Locale(ctx); err != nil {
			return err
		}
	}
	root.data.name, err = s.Server.CreateDatabase(ctx, root.locale)
	if refused, ok := errors.AsType[*wire.SQLError](err); ok && root.locale != (record.Locale{}) {
		s.diagnostics = append(s.diagnostics, record.Diagnostic{
			Code: record.OtherLocale,
			Text: fmt.Sprintf("%s is for a database with the locale %s, which %s cannot give (%s). "+
				"Text sorts by other rules here, and at another speed", from.Name, root.locale,
				s.Server.Info().Name, refused.Message),
			Fix: "install that locale where the server runs, as with locale-gen, or use a server that has it",
		})
		root.locale = record.Locale{}
		root.lacksLocale = true
		root.data.name, err = s.Server.CreateDatabase(ctx, root.locale)
	}
	if err == nil {
		s.databases = append(s.databases, root.data.name)
		s.locale = cmp.Or(s.locale, root.locale)
	}
	return err
}

// defaultCollation gives the database's locale, if one of the user's columns sorts by it.
const defaultCollation = `select datcollate from pg_catalog.pg_database where datname = current_database()
	and exists (select from pg_catalog.pg_attribute where attrelid >= 16384 and attcollation = 100)`

// doubtLocale is for a dump in plain text, which names its locale only if it was made with --create.
func (s *site) doubtLocale(ctx context.Context, results []*result) error {
	for _, r := range results {
		dump := slices.IndexFunc(r.Setup, func(step *experiment.Step) bool { return step.Dump != "" })
		if root := r.path[0]; dump < 0 || root.locale != (record.Locale{}) || root.lacksLocale {
			continue
		}
		rows, err := s.ask(ctx, r.data.name, defaultCollation)
		for _, row := range rows {
			s.diagnostics = append(s.diagnostics, record.Diagnostic{
				Code: record.OtherLocale,
				Text: fmt.Sprintf("%s does not name its database's locale. Text sorts as in %s here, which "+
					"may give another order and speed", r.Setup[dump].Dump, row[0]),
				Fix: "to keep the locale, dump with --create or --format=custom",
			})
		}
		return err
	}
	return nil
}
