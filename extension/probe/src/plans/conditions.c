/*
 * conditions.c
 *		Gives a node's conditions as SQL, as EXPLAIN does.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "utils/json.h"
#include "utils/ruleutils.h"

#include "have.h"
#include "plans/plans.h"

List *
plans_deparse_context(PlannedStmt *stmt)
{
	Bitmapset  *all = bms_add_range(NULL, 1, list_length(stmt->rtable));
	List	   *names = select_rtable_names_for_explain(stmt->rtable, all);

#ifdef HAVE_DEPARSE_PLAN
	return deparse_context_for_plan_tree(stmt, names);
#else
	return deparse_context_for_plan_rtable(stmt->rtable, names);
#endif
}

/* The ancestors of a node's child, which lead from a parameter to its source. subplan may be NULL. */
List *
plans_add_ancestor(PlanState *parent, SubPlan *subplan, List *ancestors)
{
#ifdef HAVE_DEPARSE_PLAN
	ancestors = lcons(parent->plan, list_copy(ancestors));
	return subplan == NULL ? ancestors : lcons(subplan, ancestors);
#else
	return lcons(parent, list_copy(ancestors));
#endif
}

void
plans_write_text(StringInfo json, const char *key, const char *text)
{
	appendStringInfo(json, ",\"%s\":", key);
	escape_json(json, text);
}

/* A scan's own columns need no table's name before them. */
void
plans_write_sql(const Described *d, const char *key, Node *expression)
{
	bool		has_inputs = outerPlanState(d->node) != NULL && !IsA(d->node, BitmapHeapScanState);

	plans_write_text(d->json, key, deparse_expression(expression, d->context, has_inputs, true));
}

static void
write_clauses(const Described *d, const char *key, List *clauses)
{
	if (clauses != NIL)
		plans_write_sql(d, key, (Node *) make_ands_explicit(clauses));
}

static List *
index_clauses(Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_IndexScan:
			return ((IndexScan *) plan)->indexqualorig;
		case T_IndexOnlyScan:
			return ((IndexOnlyScan *) plan)->indexqual;
		case T_BitmapIndexScan:
			return ((BitmapIndexScan *) plan)->indexqualorig;
		default:
			return NIL;
	}
}

static List *
filter_clauses(Plan *plan)
{
	if (IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin))
		return list_concat(list_copy(((Join *) plan)->joinqual), list_copy(plan->qual));
	return plan->qual;
}

void
plans_describe(PlanState *node, List *context, List *ancestors, StringInfo json)
{
	Described	d = {.node = node, .json = json};

#ifdef HAVE_DEPARSE_PLAN
	d.context = set_deparse_context_plan(context, node->plan, ancestors);
#else
	d.context = set_deparse_context_planstate(context, (Node *) node, ancestors);
#endif
	write_clauses(&d, "filter", filter_clauses(node->plan));
	write_clauses(&d, "index_condition", index_clauses(node->plan));
	if (IsA(node, SeqScanState) || IsA(node, IndexScanState) || IsA(node, BitmapHeapScanState))
		plans_describe_scan(&d);
}
