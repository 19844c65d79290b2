package dataset

import (
	"context"
	"slices"

	"splab/lab/internal/record"
)

// unvacuumed goes by the visibility map and pg_stats, as a copy of a database has no
// cumulative statistics. The largest come first.
const unvacuumed = `
select name, case when vacuumed then 'analysed' when analyzed then 'vacuumed' else 'vacuumed or analysed' end
from (select c.oid::regclass as name, pg_relation_size(c.oid) as size,
             pg_relation_size(c.oid, 'vm') > 0 as vacuumed,
             exists (select from pg_stats where schemaname = nspname and tablename = relname) as analyzed
      from pg_class c join pg_namespace n on n.oid = relnamespace
      where c.oid >= 16384 and relkind in ('r', 'm') and relpersistence <> 't' and relnatts > 0
        and c.oid not in (select objid from pg_depend where classid = 'pg_class'::regclass and deptype = 'e')
      offset 0) t
where size > 0 and not (vacuumed and analyzed) order by size desc, 1`

func (s *Store) checkVacuumed(ctx context.Context, loaded []*Setup) error {
	var seen []*Database
	var tables []string
	for _, setup := range loaded {
		data := setup.Last().data
		if slices.Contains(seen, data) || len(setup.Stages) == 1 {
			continue
		}
		seen = append(seen, data)
		rows, err := Select[struct{ Table, Lacks string }](ctx, s, data.Name, unvacuumed)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if clause := row.Table + " was never " + row.Lacks; !slices.Contains(tables, clause) {
				tables = append(tables, clause)
			}
		}
	}
	if tables != nil {
		s.Diagnostics = append(s.Diagnostics, record.Diagnostic{
			Code: record.NotVacuumed,
			Text: "Plans and scans may be unlike those of a table in use: " + record.Some(tables, "; "),
			Fix:  "unless that is the point, end the set-up with VACUUM ANALYZE",
		})
	}
	return nil
}
