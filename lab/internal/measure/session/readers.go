package session

import (
	"context"
	"fmt"

	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/effects"
	"splab/lab/internal/record"
)

const rowsWritten = `select coalesce(sum(n_tup_ins + n_tup_upd + n_tup_del), 0) as written
	from pg_catalog.pg_stat_user_tables where schemaname !~ '^pg_temp'`

// watchReaders is for a result that wrote nothing in its trial, but writes now and then.
// The function that it returns finds the databases of readers that have been written to since.
func (s *Session) watchReaders(ctx context.Context) (func() ([]record.Diagnostic, error), error) {
	var firsts []*result
	readers := map[*dataset.Database][]record.Key{}
	for _, r := range s.results {
		if r.recipe.Lifetime > 0 || r.facts.Writes {
			continue
		}
		if readers[r.home()] == nil {
			firsts = append(firsts, r)
		}
		readers[r.home()] = append(readers[r.home()], r.key)
	}
	count := func() ([]int64, error) {
		counts := make([]int64, len(firsts))
		oldest := effects.SharedStatistics
		for _, r := range firsts {
			oldest = min(oldest, r.site.Server.Info().Major())
		}
		effects.AwaitStatistics(oldest)
		for i, r := range firsts {
			rows, err := dataset.Select[struct{ Written int64 }](ctx, r.site.Store, r.home().Name,
				rowsWritten)
			if err != nil {
				return nil, err
			}
			counts[i] = rows[0].Written
		}
		return counts, nil
	}
	before, err := count()
	return func() (found []record.Diagnostic, _ error) {
		after, err := count()
		for i := range after {
			keys := readers[firsts[i].home()]
			if written := after[i] - before[i]; written > 0 {
				found = append(found, record.Diagnostic{
					Code:    record.SharedDataWritten,
					Results: record.Names(keys...),
					Text: fmt.Sprintf("Nothing wrote when it was first tried, "+
						"but the data of %s had %s written during the run",
						record.Some(record.Names(keys...), ", "), record.RowCount(written)),
					Fix:   "use --restore on",
					Voids: len(keys) > 1,
				})
			}
		}
		return found, err
	}, err
}
