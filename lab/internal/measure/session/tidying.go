package session

import (
	"context"
	"fmt"
	"slices"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// A file often ends by dropping what it began by making. That was made once, so the DROP
// cannot follow each sample, and it need not, as the database goes anyway.

// objects names what a script may drop.
const objects = `
select 'relation ' || oid::regclass from pg_class
  where oid >= 16384 and relnamespace <> 'pg_toast'::regnamespace
union all select 'routine ' || oid::regprocedure from pg_proc where oid >= 16384
union all select 'type ' || oid::regtype from pg_type where oid >= 16384 and typrelid = 0
union all select 'schema ' || nspname from pg_namespace where oid >= 16384
union all select 'trigger ' || tgname from pg_trigger where not tgisinternal
union all select 'constraint ' || conname from pg_constraint where oid >= 16384
union all select 'statistics ' || stxname from pg_statistic_ext
union all select 'prepared ' || name from pg_prepared_statements where from_sql`

// listObjects returns nil for a result that has nothing to tidy with.
func (b *backend) listObjects(ctx context.Context) (map[string]bool, error) {
	if !slices.ContainsFunc(b.result.After, sqlscript.Statement.MayRemove) {
		return nil, nil
	}
	rows, err := b.conn.Ask(ctx, objects)
	names := map[string]bool{}
	for _, row := range rows {
		names[row[0]] = true
	}
	return names, err
}

// leaveOutTidying runs what follows the timed part. It takes out each statement that
// removes for good something which was there before the sample, and then returns errTidies.
func (t *trial) leaveOutTidying(ctx context.Context) error {
	r := t.result
	if t.state.objects == nil {
		return nil
	}
	removedBy := map[string]int{}
	present, err := t.listObjects(ctx)
	for i := 0; i < len(r.After) && err == nil; i++ {
		if err := r.site.Send(ctx, t.conn, r.After[i:i+1]); err != nil {
			return err
		}
		earlier := present
		present, err = t.listObjects(ctx)
		for name := range earlier {
			if !present[name] && t.state.objects[name] {
				removedBy[name] = i
			}
		}
	}
	t.followed = true
	tidies := map[int]bool{}
	for name, i := range removedBy {
		tidies[i] = tidies[i] || !present[name] && r.After[i].MayRemove()
	}
	var kept sqlscript.Script
	var places []string
	for i, statement := range r.After {
		if tidies[i] {
			places = append(places, statement.Place(0))
		} else {
			kept = append(kept, statement)
		}
	}
	if err != nil || places == nil {
		return err
	}
	r.After = kept
	r.site.Diagnostics = append(r.site.Diagnostics, record.Diagnostic{
		Code: record.LeftOut,
		Text: fmt.Sprintf("What tidies up is left out, as later samples need what it removes: %s.",
			record.Some(places, ", ")),
	})
	return errTidies
}
