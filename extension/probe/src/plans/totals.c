/*
 * totals.c
 *		Has the executor count each node's rows and pages, and adds those up.
 */
#include "postgres.h"

#include "executor/instrument.h"
#include "nodes/nodeFuncs.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"

#include "core/hooks.h"
#include "core/probe.h"
#include "plans/plans.h"

PG_FUNCTION_INFO_V1(plans_start);
PG_FUNCTION_INFO_V1(plans_report);

#ifdef HAVE_NODE_INSTRUMENTATION
#define BUFFERS_OF(node) (&(node)->instrument->instr.bufusage)
#else
#define BUFFERS_OF(node) (&(node)->instrument->bufusage)
#endif

/* For a statement, loops are the calls of ExecutorRun(), such as a cursor's fetches. */
typedef struct Totals
{
	double		loops;
	double		rows;
	double		estimated_rows;
	double		removed_rows;
	int64		pages;			/* without those of the nodes below it */
	int64		temp_pages;		/* likewise */
	const char *description;	/* the JSON keys that its first execution gave */
} Totals;

static Totals *totals;			/* by PlaceId */
static bool counting;

static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorEnd_hook_type next_end;

/* The walk over one execution's plan. */
typedef struct Walk
{
	QueryDesc  *query;
	PlaceId		statement;
	List	   *context;		/* made when a node first needs it */
	Bitmapset  *seen;			/* as two nodes may share a subplan */
	PlanState  *parent;
	Totals	   *of_parent;
	List	   *ancestors;		/* of the parent */
} Walk;

static SubPlan *
find_subplan(List *subplans, PlanState *node)
{
	ListCell   *cell;

	foreach(cell, subplans)
	{
		if (((SubPlanState *) lfirst(cell))->planstate == node)
			return ((SubPlanState *) lfirst(cell))->subplan;
	}
	return NULL;
}

/* A node's counts also have the pages of the functions that it calls. A table's size bounds its scan's own. */
static int64
most_pages(PlanState *node)
{
	if (!IsA(node, SeqScanState) || node->subPlan != NIL || node->initPlan != NIL)
		return PG_INT64_MAX;
	return node->instrument->nloops * RelationGetNumberOfBlocks(((ScanState *) node)->ss_currentRelation);
}

static void
count(PlanState *node, Totals *own, Totals *of_parent)
{
	const BufferUsage *buffers = BUFFERS_OF(node);
	int64		pages = buffers->shared_blks_hit + buffers->shared_blks_read +
		buffers->local_blks_hit + buffers->local_blks_read;

	InstrEndLoop(node->instrument);
	own->loops += node->instrument->nloops;
	own->rows += node->instrument->ntuples;
	own->estimated_rows += node->instrument->nloops * node->plan->plan_rows;
	own->removed_rows += node->instrument->nfiltered1 + node->instrument->nfiltered2;
	own->pages += Min(pages, most_pages(node));
	own->temp_pages += buffers->temp_blks_written;
	if (of_parent != NULL)
	{
		of_parent->pages -= pages;
		of_parent->temp_pages -= buffers->temp_blks_written;
	}
}

static const char *
describe(PlanState *node, Walk *walk, List *ancestors, SubPlan *subplan)
{
	StringInfoData json;

	if (walk->context == NIL)
		walk->context = plans_deparse_context(walk->query->plannedstmt);
	initStringInfo(&json);
	if (subplan != NULL && !subplan->useHashTable)
		appendStringInfoString(&json, ",\"is_subplan\":true");
	plans_describe(node, walk->context, ancestors, &json);
	return place_text(json.data, json.len);
}

static bool
walk_node(PlanState *node, void *argument)
{
	Walk	   *walk = argument;
	Walk		outer = *walk;
	Totals	   *own;
	SubPlan    *subplan = NULL;

	if (node->instrument == NULL || bms_is_member(node->plan->plan_node_id, walk->seen))
		return false;
	walk->seen = bms_add_member(walk->seen, node->plan->plan_node_id);
	if (outer.parent != NULL)
	{
		subplan = find_subplan(outer.parent->subPlan, node);
		walk->ancestors = plans_add_ancestor(outer.parent,
											 subplan != NULL ? subplan : find_subplan(outer.parent->initPlan, node),
											 outer.ancestors);
	}

	own = &totals[place_of_node(walk->statement, node)];
	count(node, own, outer.of_parent);
	if (own->description == NULL && own != &totals[SPARE_PLACE])
		own->description = describe(node, walk, walk->ancestors, subplan);

	walk->parent = node;
	walk->of_parent = own;
	planstate_tree_walker(node, walk_node, walk);
	walk->parent = outer.parent;
	walk->of_parent = outer.of_parent;
	walk->ancestors = outer.ancestors;
	return false;
}

#ifdef HAVE_START_RESULT
static bool
#else
static void
#endif
on_start(QueryDesc *query, int flags)
{
	if (counting && (flags & EXEC_FLAG_EXPLAIN_ONLY) == 0)
		query->instrument_options |= INSTRUMENT_ROWS | INSTRUMENT_BUFFERS;
	return next_start(query, flags);
}

static void
on_run(RUN_PARAMS)
{
	next_run(RUN_ARGS);
	if (counting && query->instrument_options != 0)
	{
		Totals	   *own = &totals[place_of_query(query)];

		own->loops++;
		own->rows += query->estate->es_processed;
	}
}

static void
on_end(QueryDesc *query)
{
	if (counting && query->instrument_options != 0)
	{
		MemoryContext outer = MemoryContextSwitchTo(query->estate->es_query_cxt);
		Walk		walk = {.query = query, .statement = place_of_query(query)};

		walk_node(query->planstate, &walk);
		MemoryContextSwitchTo(outer);
	}
	next_end(query);
}

Datum
plans_start(PG_FUNCTION_ARGS)
{
	probe_require_superuser();
	if (places != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("this backend's statements have already been followed"),
				 errhint("Use a new connection.")));
	totals = probe_map(MAX_PLACES * sizeof(Totals));
	places_make_tree();
	CHAIN(ExecutorStart_hook, next_start, on_start, standard_ExecutorStart);
	CHAIN(ExecutorRun_hook, next_run, on_run, standard_ExecutorRun);
	CHAIN(ExecutorEnd_hook, next_end, on_end, standard_ExecutorEnd);
	counting = true;
	PG_RETURN_VOID();
}

Datum
plans_report(PG_FUNCTION_ARGS)
{
	StringInfoData json;
	const char *separator = "";

	probe_require_superuser();
	if (!counting)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("plans are not being counted"),
				 errhint("Call plans_start() first.")));
	counting = false;
	initStringInfo(&json);
	appendStringInfoString(&json, "{\"places\":");
	places_write(&json);
	appendStringInfoString(&json, ",\"totals\":[");
	for (PlaceId id = SPARE_PLACE + 1; id < MAX_PLACES && places[id].kind != PLACE_NONE; id++)
	{
		const Totals *t = &totals[id];

		appendStringInfo(&json, "%s{\"place\":%u,\"loops\":%.0f,\"rows\":%.0f,\"estimated_rows\":%.0f,"
						 "\"removed_rows\":%.0f,\"pages\":" INT64_FORMAT ",\"temp_bytes\":" INT64_FORMAT "%s}",
						 separator, id, t->loops, t->rows, t->estimated_rows, t->removed_rows,
						 Max(t->pages, 0), Max(t->temp_pages, 0) * BLCKSZ,
						 t->description == NULL ? "" : t->description);
		separator = ",";
	}
	appendStringInfoString(&json, "]}");

	/* A name may have been cut within a character, so this is not text. */
	PG_RETURN_BYTEA_P(cstring_to_text_with_len(json.data, json.len));
}
