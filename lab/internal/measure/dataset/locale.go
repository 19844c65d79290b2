package dataset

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
func (s *Store) createRoot(ctx context.Context, v *experiment.Variant, root *Stage) (err error) {
	var from *experiment.Step
	for _, step := range v.Setup {
		if root.Locale != (record.Locale{}) {
			break
		}
		from = step
		if root.Locale, err = (scripts.Job{Sender: s.Sender, Step: step}).Locale(ctx); err != nil {
			return err
		}
	}
	root.data.Name, err = s.Create(ctx, root.Locale)
	if refused, ok := errors.AsType[*wire.SQLError](err); ok && root.Locale != (record.Locale{}) {
		s.Diagnostics = append(s.Diagnostics, record.Diagnostic{
			Code: record.OtherLocale,
			Text: fmt.Sprintf("%s is for a database with the locale %s, which %s cannot give (%s). "+
				"Text sorts by other rules here, and at another speed", from.Name, root.Locale,
				s.Server.Info().Name, refused.Message),
			Fix: "install that locale where the server runs, as with locale-gen, or use a server that has it",
		})
		root.Locale = record.Locale{}
		root.lacksLocale = true
		root.data.Name, err = s.Create(ctx, root.Locale)
	}
	if err == nil {
		s.Locale = cmp.Or(s.Locale, root.Locale)
	}
	return err
}

// defaultCollation gives the database's locale, if one of the user's columns sorts by it.
const defaultCollation = `select datcollate from pg_catalog.pg_database where datname = current_database()
	and exists (select from pg_catalog.pg_attribute where attrelid >= 16384 and attcollation = 100)`

// checkLocale is for a dump in plain text, which names its locale only if it was made with --create.
func (s *Store) checkLocale(ctx context.Context, loaded []*Setup) error {
	for _, setup := range loaded {
		steps := setup.variant.Setup
		dump := slices.IndexFunc(steps, func(step *experiment.Step) bool { return step.Dump != "" })
		if root := setup.Stages[0]; dump < 0 || root.Locale != (record.Locale{}) || root.lacksLocale {
			continue
		}
		rows, err := Select[struct{ Collation string }](ctx, s, setup.Last().data.Name, defaultCollation)
		for _, row := range rows {
			s.Diagnostics = append(s.Diagnostics, record.Diagnostic{
				Code: record.OtherLocale,
				Text: fmt.Sprintf("%s does not name its database's locale. Text sorts as in %s here, which "+
					"may give another order and speed", steps[dump].Dump, row.Collation),
				Fix: "to keep the locale, dump with --create or --format=custom",
			})
		}
		return err
	}
	return nil
}
