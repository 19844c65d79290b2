/*
 * places_nodes.c
 *		Keeps the place right from one plan node to the next, by standing in each
 *		node's ExecProcNode.
 *
 * Hash and the bitmap index nodes are not called that way. Each is the link of the
 * node above it, and splab finds their part of its time in the C stack.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "places.h"
#include "workers.h"

/* ExecProcNodeFirst(), which a node has until it runs. It is not exported. */
static ExecProcNodeMtd first_call;

/* The Gather that is in its first call, if any. */
static PlanState *gathering;

static bool hook_node(PlanState *node, void *parent);

static pg_noinline PlaceId
find_node(PlanState *node, bool under_hash)
{
	PlaceId		parent = place_now;
	PlaceId		id;

	check_stack_depth();		/* as first_call would have */
	/* A parallel hash join takes back its ExecProcNode as its Gather starts. */
	if (gathering != NULL && gathering->state == node->state)
		hook_node(gathering, NULL);

	if (under_hash && places[parent].kind == PLACE_NODE && places[parent].link != ROOT_PLACE)
		parent = places[parent].link;
	id = place_of_node(parent, node);
	*SHORTCUT(node) = (Shortcut) {(uint64) node, place_now, id};
	return id;
}

/* Under EXPLAIN ANALYZE, only first_call knows the function that reads the clock. */
static pg_noinline TupleTableSlot *
through_instrument(PlanState *node)
{
	ExecProcNodeMtd ours = node->ExecProcNode;
	TupleTableSlot *slot = first_call(node);

	node->ExecProcNode = ours;
	return slot;
}

static pg_attribute_always_inline TupleTableSlot *
run_node(PlanState *node, bool under_hash)
{
	PlaceId		outer = place_now;
	const Shortcut *shortcut = SHORTCUT(node);
	TupleTableSlot *slot;

	place_go(likely(LEADS(shortcut, node)) ? shortcut->to : find_node(node, under_hash));
	slot = likely(node->instrument == NULL) ? node->ExecProcNodeReal(node) : through_instrument(node);
	place_go(outer);
	return slot;
}

static TupleTableSlot *
through_node(PlanState *node)
{
	return run_node(node, false);
}

static TupleTableSlot *
through_hashed_node(PlanState *node)
{
	return run_node(node, true);
}

static TupleTableSlot *
through_gather(PlanState *node)
{
	bool		launched = IsA(node, GatherState) ?
		((GatherState *) node)->initialized : ((GatherMergeState *) node)->initialized;
	PlanState  *outer = gathering;
	TupleTableSlot *volatile slot = NULL;

	if (launched)
		return through_node(node);

	workers_launch_from(find_node(node, false));
	gathering = node;
	PG_TRY();
	{
		slot = through_node(node);
	}
	PG_CATCH();
	{
		gathering = outer;
		PG_RE_THROW();
	}
	PG_END_TRY();
	gathering = outer;
	return slot;
}

/* A node that has begun, or that another module stands in, is left as it is. */
static bool
hook_node(PlanState *node, void *parent)
{
	if (node->ExecProcNode == first_call)
	{
		SHORTCUT(node)->from = 0;
		if (IsA(node, GatherState) || IsA(node, GatherMergeState))
			node->ExecProcNode = through_gather;
		else if (parent != NULL && IsA(parent, HashState))
			node->ExecProcNode = through_hashed_node;
		else
			node->ExecProcNode = through_node;
	}
	return planstate_tree_walker(node, hook_node, node);
}

/* It costs nothing to call this again for a plan. */
void
places_hook_plan(PlanState *top)
{
	if (unlikely(first_call == NULL))
	{
		PlanState	example = {0};

		ExecSetExecProcNode(&example, NULL);
		first_call = example.ExecProcNode;
	}
	if (top != NULL && top->ExecProcNode == first_call)
		hook_node(top, NULL);
}
