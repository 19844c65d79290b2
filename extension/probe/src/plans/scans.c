/*
 * scans.c
 *		Says what keeps an index from doing the work of a table scan's filter, and
 *		what that filter works out again for each row.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "catalog/partition.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "plans/plans.h"

static Relation
table_of(const Described *d)
{
	return ((ScanState *) d->node)->ss_currentRelation;
}

/* A conversion that changes no bits does not hinder an index. */
static Node *
unlabelled(Node *expression)
{
	while (IsA(expression, RelabelType))
		expression = (Node *) ((RelabelType *) expression)->arg;
	return expression;
}

/* Returns what a cast that the user has not written converts, or NULL for any other expression. */
static Node *
operand_of_cast(Node *expression)
{
	if (IsA(expression, FuncExpr) && ((FuncExpr *) expression)->funcformat == COERCE_IMPLICIT_CAST)
		return unlabelled(linitial(((FuncExpr *) expression)->args));
	return NULL;
}

/* Names an index of all the rows that begins with that column or expression, if there is one. */
static void
write_index(const Described *d, const char *key, Node *expression)
{
	Node	   *as_indexed = copyObjectImpl(expression);
	ListCell   *cell;

	ChangeVarNodes(as_indexed, ((Scan *) d->node->plan)->scanrelid, 1, 0);
	foreach(cell, RelationGetIndexList(table_of(d)))
	{
		Relation	index = index_open(lfirst_oid(cell), AccessShareLock);
		AttrNumber	first = index->rd_index->indkey.values[0];
		bool		fits = index->rd_index->indisvalid && RelationGetIndexPredicate(index) == NIL;

		if (first != 0)
			fits = fits && IsA(as_indexed, Var) && ((Var *) as_indexed)->varattno == first;
		else
			fits = fits && equal(as_indexed, unlabelled(linitial(RelationGetIndexExpressions(index))));
		if (fits)
			plans_write_text(d->json, key, RelationGetRelationName(index));
		index_close(index, AccessShareLock);
		if (fits)
			return;
	}
}

/* An operand is the side of a comparison that comes from the row. */
static void
write_comparison(const Described *d, Oid operator, Node *operand)
{
	List	   *columns = pull_var_clause(operand, 0);
	Node	   *cast = operand_of_cast(operand);

	appendStringInfoString(d->json, "{\"operator\":");
	escape_json(d->json, get_opname(operator));
	plans_write_sql(d, "operand", operand);
	write_index(d, "index", operand);
	if (!IsA(operand, Var) && list_length(columns) == 1)
	{
		plans_write_sql(d, "column", linitial(columns));
		plans_write_text(d->json, "column_type", format_type_be(exprType(linitial(columns))));
		write_index(d, "column_index", linitial(columns));
	}
	if (cast != NULL && IsA(cast, Var))
		plans_write_text(d->json, "cast_to", format_type_be(exprType(operand)));
	appendStringInfo(d->json, ",\"is_column\":%s,\"is_immutable\":%s}", IsA(operand, Var) ? "true" : "false",
					 contain_mutable_functions(operand) ? "false" : "true");
}

/* Lists the clauses that compare something from the row with something that does not come from it. */
static void
write_comparisons(const Described *d)
{
	const char *separator = "";
	ListCell   *cell;

	appendStringInfoString(d->json, ",\"comparisons\":[");
	foreach(cell, d->node->plan->qual)
	{
		Node	   *clause = lfirst(cell);
		bool		is_any = IsA(clause, ScalarArrayOpExpr);
		List	   *sides;
		bool		row_is_left;

		if (!is_any && !IsA(clause, OpExpr))
			continue;
		sides = is_any ? ((ScalarArrayOpExpr *) clause)->args : ((OpExpr *) clause)->args;
		if (list_length(sides) != 2 || contain_volatile_functions(clause) || contain_subplans(clause))
			continue;
		row_is_left = contain_var_clause(linitial(sides));
		if (row_is_left == contain_var_clause(lsecond(sides)) || (is_any && !row_is_left))
			continue;
		appendStringInfoString(d->json, separator);
		write_comparison(d, is_any ? ((ScalarArrayOpExpr *) clause)->opno : ((OpExpr *) clause)->opno,
						 unlabelled(row_is_left ? linitial(sides) : lsecond(sides)));
		separator = ",";
	}
	appendStringInfoChar(d->json, ']');
}

/* Gives a function the name that a profile has for it: that of its C, or else its own. */
static bool
write_function(Oid function, void *json)
{
	HeapTuple	row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc proc;
	bool		is_null;

	if (!HeapTupleIsValid(row))
		return false;
	proc = (Form_pg_proc) GETSTRUCT(row);
	if (((StringInfo) json)->data[((StringInfo) json)->len - 1] != '[')
		appendStringInfoChar(json, ',');
	if (proc->prolang == INTERNALlanguageId || proc->prolang == ClanguageId)
		escape_json(json, TextDatumGetCString(SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosrc, &is_null)));
	else
		escape_json(json, NameStr(proc->proname));
	ReleaseSysCache(row);
	return false;
}

static bool
write_functions(Node *expression, void *json)
{
	if (expression == NULL)
		return false;
	check_functions_in_node(expression, write_function, json);
	return expression_tree_walker(expression, write_functions, json);
}

static bool
depends_on_row(Node *expression, void *unused)
{
	if (expression == NULL)
		return false;
	return IsA(expression, Var) || IsA(expression, CaseTestExpr) || IsA(expression, SubPlan) ||
		IsA(expression, AlternativeSubPlan) || expression_tree_walker(expression, depends_on_row, NULL);
}

/* Lists the largest expressions that call a function, and yet take nothing from the row. */
static bool
write_invariants(Node *expression, void *described)
{
	const Described *d = described;

	if (expression == NULL || IsA(expression, SubPlan) || IsA(expression, AlternativeSubPlan))
		return false;
	if (IsA(expression, List) || IsA(expression, CaseWhen) || depends_on_row(expression, NULL))
		return expression_tree_walker(expression, write_invariants, described);
	if (!contain_mutable_functions(expression))
		return false;
	appendStringInfo(d->json, "%s{\"is_volatile\":%s", d->json->data[d->json->len - 1] == '[' ? "" : ",",
					 contain_volatile_functions(expression) ? "true" : "false");
	plans_write_sql(d, "sql", expression);
	appendStringInfoString(d->json, ",\"functions\":[");
	write_functions(expression, d->json);
	appendStringInfoString(d->json, "]}");
	return false;
}

/* The rows that a page would hold if all were live. It is 1 if the statistics do not give their width. */
static int
rows_per_page(Relation table)
{
	int			width = MAXALIGN(SizeofHeapTupleHeader) + sizeof(ItemIdData);

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);
		int			own = column->attlen > 0 ? column->attlen : get_attavgwidth(RelationGetRelid(table), i + 1);

		if (own <= 0)
			return 1;
		width += own;
	}
	return Max(1, RelationGetTargetPageUsage(table, HEAP_DEFAULT_FILLFACTOR) / MAXALIGN(width));
}

void
plans_describe_scan(const Described *d)
{
	Relation	table = table_of(d);
	Oid			root = RelationGetRelid(table);

	if (table->rd_rel->relispartition)
		root = llast_oid(lcons_oid(root, get_partition_ancestors(root)));
	appendStringInfo(d->json, ",\"rows_per_page\":%d,\"row_security\":%s", rows_per_page(table),
					 check_enable_rls(RelationGetRelid(table), InvalidOid, true) == RLS_ENABLED ? "true" : "false");
	plans_write_text(d->json, "table", DatumGetCString(DirectFunctionCall1(regclassout, root)));
	appendStringInfo(d->json, ",\"clauses\":%d", list_length(d->node->plan->qual));
	write_comparisons(d);
	appendStringInfoString(d->json, ",\"invariants\":[");
	write_invariants((Node *) d->node->plan->qual, (void *) d);
	appendStringInfoString(d->json, "],\"filter_functions\":[");
	write_functions((Node *) d->node->plan->qual, d->json);
	appendStringInfoString(d->json, "],\"output_functions\":[");
	write_functions((Node *) d->node->plan->targetlist, d->json);
	appendStringInfoChar(d->json, ']');
}
