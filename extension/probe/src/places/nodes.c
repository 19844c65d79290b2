/*
 * nodes.c
 *		Keeps the place right from one plan node to the next, by standing in each
 *		node's ExecProcNode.
 *
 * Hash and the bitmap index nodes are not called that way. Each is the link of the
 * node above it, and splab finds their part of its time in the C stack.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "core/workers.h"
#include "places/places.h"

/* ExecProcNodeFirst(), which a node has until it runs. It is not exported. */
ExecProcNodeMtd places_first_call;

/* The Gather that is in its first call, and whose nodes have yet to be hooked again. */
static PlanState *gathering;

static bool hook_node(PlanState *node, void *parent);

static bool
has_launched(PlanState *gather)
{
	return IsA(gather, GatherState) ? ((GatherState *) gather)->initialized : ((GatherMergeState *) gather)->initialized;
}

static pg_noinline PlaceId
find_node(PlanState *node, bool under_hash)
{
	PlaceId		parent = place_now();
	PlaceId		id;

	/* A parallel hash join takes back its ExecProcNode as its Gather starts. */
	if (gathering != NULL && has_launched(gathering))
	{
		hook_node(gathering, NULL);
		gathering = NULL;
	}

	if (under_hash && places[parent].kind == PLACE_NODE && places[parent].link != ROOT_PLACE)
		parent = places[parent].link;
	id = place_of_node(parent, node);
	if (node->instrument == NULL)
		*SHORTCUT(node) = NEW_SHORTCUT(node, id);
	return id;
}

/* places_first_call checks the stack's depth, and under EXPLAIN ANALYZE reads the clock. */
static pg_noinline TupleTableSlot *
through_long_way(PlanState *node, bool under_hash)
{
	ExecProcNodeMtd ours = node->ExecProcNode;
	PlaceId		outer = place_now();
	TupleTableSlot *slot;

	place_go(find_node(node, under_hash));
	slot = places_first_call(node);
	node->ExecProcNode = ours;
	place_go(outer);
	return slot;
}

/* This runs for each row of each node, so every instruction shows. */
static inline __attribute__((always_inline)) TupleTableSlot *
run_node(PlanState *node, bool under_hash)
{
	volatile Mark *mark = place_mark;
	Mark		outer = *mark;
	const Shortcut *shortcut = SHORTCUT(node);
	TupleTableSlot *slot;

	if (unlikely(shortcut->from != (uint64) node || shortcut->parent != outer))
		return through_long_way(node, under_hash);
	*mark = shortcut->to;
	slot = node->ExecProcNodeReal(node);
	*mark = outer;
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
	PlanState  *outer = gathering;
	TupleTableSlot *volatile slot = NULL;

	if (has_launched(node))
		return through_node(node);

	workers_launch_from(place_of_node(place_now(), node));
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
	if (node->ExecProcNode == places_first_call)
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

void
places_hook_plan(PlanState *top)
{
	hook_node(top, NULL);
}

void
places_learn_first_call(void)
{
	PlanState	example = {0};

	ExecSetExecProcNode(&example, NULL);
	places_first_call = example.ExecProcNode;
}
