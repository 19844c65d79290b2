package session

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/measure/inspect"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/secret"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

// examine adds what further, untimed executions show to a profile whose SQL no longer has the user's data.
// Those are slower than any other, so if one fails, the profile does without it.
func (p *profiling) examine(
	ctx context.Context, r *result, profiled *record.Profiled, symbols *symbol.Resolver,
) (err error) {
	data := &spareData{result: r}
	profiled.Inspection, err = p.inspect(ctx, r, data, record.ExecutionOf(profiled.Profile))
	if err == nil {
		profiled.Memory, err = p.watchMemory(ctx, r, data, symbols)
	}
	data.end()
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p.opts.Progress.Notef("Some diagnoses of %s may be missing: %v", r.key, err)
	if wire.IsRefusal(err) {
		return nil
	}
	// The server may have crashed, or a backend may still be running, with its locks.
	return r.site.Server.Restart(ctx, build.AsLinked)
}

// inspect gives the details of a profile's plans.
func (p *profiling) inspect(
	ctx context.Context, r *result, data *spareData, profiled record.Execution,
) (record.Inspection, error) {
	// The warm-up brings cached plans to their final form. A long execution seldom has plans that need it.
	const longestWarmed = 20 * time.Millisecond
	if r.Pgbench != nil || r.site.Server.Extension(build.Probe) != nil || !inspect.IsWorthwhile(profiled) {
		return record.Inspection{}, nil
	}
	var inspection record.Inspection
	b, err := data.open(ctx, 1, uint64(p.opts.Seed))
	if err == nil {
		if r.facts.Execution <= longestWarmed && r.recipe.Lifetime != 1 {
			err = b.warm(ctx, r.recipe)
		}
		if err == nil {
			inspection, err = inspect.Run(ctx, b, profiled)
		}
		b.Close()
	}
	if err != nil {
		return record.Inspection{}, err
	}
	return r.withoutValues(ctx, inspection, profiled)
}

// token matches a string, a name or a number.
var token = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")*"|[\w$]+(?:\.\d+)?`)

// inlinedCode is that which the planner may put into a statement's conditions.
const inlinedCode = `
select pg_catalog.string_agg(code, ' ') from (
  select pg_catalog.pg_get_expr(polqual, polrelid) from pg_catalog.pg_policy
  union all select prosrc from pg_catalog.pg_proc where oid >= 16384 and prolang = 14) as own (code)`

// withoutValues takes the user's data out of the conditions. A custom plan has the values of its parameters
// in them, and those may have come from a table.
func (r *result) withoutValues(
	ctx context.Context, inspection record.Inspection, profiled record.Execution,
) (record.Inspection, error) {
	code, err := r.site.Value(ctx, r.home().Name, inlinedCode)
	inlined := constantsOf(code)
	ofStatement := map[int]map[string]bool{}
	for id, node := range inspection.Nodes {
		statement := id
		for profiled.Places[statement].Kind == record.InNode {
			statement = profiled.Places[statement].Parent
		}
		if ofStatement[statement] == nil {
			ofStatement[statement] = constantsOf(profiled.Places[statement].Name)
		}
		written := ofStatement[statement]
		hide := func(sql string) string {
			return token.ReplaceAllStringFunc(sql, func(text string) string {
				if value, isOne := constantValue(text); isOne && !written[value] && !inlined[value] {
					return "?"
				}
				return text
			})
		}
		node.Filter, node.IndexCondition = hide(node.Filter), hide(node.IndexCondition)
		node.Comparisons, node.Invariants = slices.Clone(node.Comparisons), slices.Clone(node.Invariants)
		for i := range node.Comparisons {
			node.Comparisons[i].Operand = hide(node.Comparisons[i].Operand)
		}
		for i := range node.Invariants {
			node.Invariants[i].SQL = hide(node.Invariants[i].SQL)
		}
		inspection.Nodes[id] = secret.HideWithin(node, nil)
	}
	return inspection, err
}

// constantValue drops a constant's quotes, as the server may write a number as a string.
func constantValue(text string) (value string, isConstant bool) {
	return strings.Trim(text, "'"), text[0] == '\'' || text[0] >= '0' && text[0] <= '9'
}

func constantsOf(sql string) map[string]bool {
	values := map[string]bool{}
	for _, text := range token.FindAllString(sql, -1) {
		value, isConstant := constantValue(text)
		values[value] = values[value] || isConstant
	}
	return values
}
