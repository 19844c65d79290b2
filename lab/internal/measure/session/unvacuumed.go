package session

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

func (s *site) findUnvacuumed(ctx context.Context, results []*result) error {
	var seen []*database
	var tables []string
	for _, r := range results {
		if slices.Contains(seen, r.data) || len(r.Setup) == 0 {
			continue
		}
		seen = append(seen, r.data)
		rows, err := selectIn[struct{ Table, Lacks string }](ctx, s, r.data.name, unvacuumed)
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
		s.diagnostics = append(s.diagnostics, record.Diagnostic{
			Code: record.NotVacuumed,
			Text: "Plans and scans may be unlike those of a table in use: " + record.Some(tables, "; "),
			Fix:  "unless that is the point, end the set-up with VACUUM ANALYZE",
		})
	}
	return nil
}
