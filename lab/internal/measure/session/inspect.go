package session

import (
	"context"
	"fmt"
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

// inspect gives the details of a profile's plans. If the server refuses, the profile does without them.
func (p *profiling) inspect(
	ctx context.Context, r *result, profiled record.Execution,
) (record.Inspection, error) {
	// The warm-up brings cached plans to their final form. A long execution seldom has plans that need it.
	const longestWarmed = 20 * time.Millisecond
	if r.Pgbench != nil || r.site.Server.Extension(build.Probe) != nil || !inspect.IsWorthwhile(profiled) {
		return record.Inspection{}, nil
	}
	open := r.openWarm
	if r.facts.Execution > longestWarmed || r.recipe.Lifetime == 1 {
		open = r.open
	}
	var inspection record.Inspection
	b, err := open(ctx, r.recipe, anyCPU, uint64(p.opts.Seed))
	if err == nil {
		inspection, err = inspect.Run(ctx, b, profiled)
		b.Close()
	}
	if wire.IsRefusal(err) {
		p.opts.Progress.Notef("%v", fmt.Errorf("the plans of %s have no row counts: %w", r.key, err))
		return record.Inspection{}, nil
	} else if err != nil {
		return inspection, err
	}
	return r.withoutValues(ctx, inspection)
}

// anyConstant matches a string or a number in SQL that the server has written.
var anyConstant = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")*"|[\w$]+(?:\.\d+)?`)

const policiesAndViews = `
select pg_catalog.string_agg(code, ' ') from (
  select pg_catalog.pg_get_expr(polqual, polrelid) from pg_catalog.pg_policy
  union all select prosrc from pg_catalog.pg_proc where oid >= 16384) as own (code)`

// withoutValues takes the user's data out of the conditions. A custom plan has the values of its parameters
// in them, and those may have come from a table.
func (r *result) withoutValues(ctx context.Context, inspection record.Inspection) (record.Inspection, error) {
	code, err := r.site.Value(ctx, r.home().Name, policiesAndViews)
	code += r.shown.Session.String() + r.shown.SQL.String()
	hide := func(sql string) string { return withoutOtherConstants(sql, code) }
	for id, node := range inspection.Nodes {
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

// withoutOtherConstants has a ? for each constant of sql that is not also a constant of code.
func withoutOtherConstants(sql, code string) string {
	return anyConstant.ReplaceAllStringFunc(sql, func(token string) string {
		isConstant := token[0] == '\'' || token[0] >= '0' && token[0] <= '9'
		content := regexp.QuoteMeta(strings.Trim(token, "'"))
		if !isConstant || regexp.MustCompile(`(?:^|\W)`+content+`(?:\W|$)`).MatchString(code) {
			return token
		}
		return "?"
	})
}
