package session

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/measure/inspect"
	"splab/lab/internal/record"
	"splab/lab/internal/secret"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

// inspect gives the details of the plans in a profile whose SQL no longer has the user's data. If the server
// refuses, the profile does without them.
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
	if wire.IsRefusal(err) {
		p.opts.Progress.Notef("The plans of %s have no row counts: %v", r.key, err)
		return record.Inspection{}, nil
	} else if err != nil {
		return inspection, err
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
	for id, node := range inspection.Nodes {
		statement := id
		for profiled.Places[statement].Kind == record.InNode {
			statement = profiled.Places[statement].Parent
		}
		written := constantsOf(profiled.Places[statement].Name)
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
