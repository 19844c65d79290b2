package session

import (
	"context"

	"splab/lab/internal/measure/repeat"
	"splab/lab/internal/record"
)

// Script gives one that does with psql alone what was timed. It must follow Prepare.
func (s *Session) Script(ctx context.Context) (record.Script, error) {
	var results []*repeat.Result
	for _, r := range s.results {
		repeated := &repeat.Result{
			Variant: r.Variant, Key: r.key, Store: r.site.Store, Data: r.setup, Database: r.home().Name,
			Sent: r.Scripts, Cold: r.cold, RunsOnce: r.recipe.Lifetime == 1 && r.facts.Writes,
		}
		repeated.Sent.SQL = r.answerSQL(s.opts.Seed)
		if r.load != nil {
			repeated.Load = &repeat.Load{
				Script: r.load.script, Settings: r.load.settings, Threads: r.describePgbench().Threads,
			}
		}
		results = append(results, repeated)
	}
	return repeat.Script(ctx, s.plan, results)
}
