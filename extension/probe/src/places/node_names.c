/*
 * node_names.c
 *		Finds a plan node's place, and names it much as EXPLAIN does.
 */
#include "postgres.h"

#include "utils/rel.h"

#include "have.h"
#include "places/places.h"

static const char *
aggregate_name(const Agg *agg)
{
	switch (agg->aggstrategy)
	{
		case AGG_SORTED:
			return "GroupAggregate";
		case AGG_HASHED:
			return "HashAggregate";
		case AGG_MIXED:
			return "MixedAggregate";
		default:
			return "Aggregate";
	}
}

static const char *
modification_name(CmdType operation)
{
	switch (operation)
	{
		case CMD_INSERT:
			return "Insert";
		case CMD_UPDATE:
			return "Update";
		case CMD_DELETE:
			return "Delete";
		default:
			return "Merge";
	}
}

#define NAME(type, name) case T_##type##State: return name

static const char *
type_name(PlanState *node)
{
	switch (nodeTag(node))
	{
			NAME(Agg, aggregate_name((Agg *) node->plan));
			NAME(Append, "Append");
			NAME(BitmapHeapScan, "Bitmap Heap Scan");
			NAME(BitmapIndexScan, "Bitmap Index Scan");
			NAME(BitmapAnd, "BitmapAnd");
			NAME(BitmapOr, "BitmapOr");
			NAME(CteScan, "CTE Scan");
			NAME(CustomScan, "Custom Scan");
			NAME(ForeignScan, "Foreign Scan");
			NAME(FunctionScan, "Function Scan");
			NAME(Gather, "Gather");
			NAME(GatherMerge, "Gather Merge");
			NAME(Group, "Group");
			NAME(Hash, "Hash");
			NAME(HashJoin, "Hash Join");
			NAME(IndexOnlyScan, "Index Only Scan");
			NAME(IndexScan, "Index Scan");
			NAME(Limit, "Limit");
			NAME(LockRows, "LockRows");
			NAME(Material, "Materialize");
			NAME(MergeAppend, "Merge Append");
			NAME(MergeJoin, "Merge Join");
			NAME(ModifyTable, modification_name(((ModifyTable *) node->plan)->operation));
			NAME(NamedTuplestoreScan, "Named Tuplestore Scan");
			NAME(NestLoop, "Nested Loop");
			NAME(ProjectSet, "ProjectSet");
			NAME(RecursiveUnion, "Recursive Union");
			NAME(Result, "Result");
			NAME(SampleScan, "Sample Scan");
			NAME(SeqScan, "Seq Scan");
			NAME(SetOp, "SetOp");
			NAME(Sort, "Sort");
			NAME(SubqueryScan, "Subquery Scan");
			NAME(TableFuncScan, "Table Function Scan");
			NAME(TidScan, "Tid Scan");
			NAME(Unique, "Unique");
			NAME(ValuesScan, "Values Scan");
			NAME(WindowAgg, "WindowAgg");
			NAME(WorkTableScan, "WorkTable Scan");
#ifdef HAVE_INCREMENTAL_SORT
			NAME(IncrementalSort, "Incremental Sort");
#endif
#ifdef HAVE_TID_RANGE_SCAN
			NAME(TidRangeScan, "Tid Range Scan");
#endif
#ifdef HAVE_MEMOIZE
			NAME(Memoize, "Memoize");
#endif
		default:
			return "Unknown Node";
	}
}

static const char *
prefix_of(PlanState *node)
{
	if (IsA(node, AggState) && DO_AGGSPLIT_SKIPFINAL(((Agg *) node->plan)->aggsplit))
		return "Partial ";
	if (IsA(node, AggState) && DO_AGGSPLIT_COMBINE(((Agg *) node->plan)->aggsplit))
		return "Finalize ";
	return node->plan->parallel_aware ? "Parallel " : "";
}

static Relation
relation_of(PlanState *node)
{
	switch (nodeTag(node))
	{
		case T_ModifyTableState:
			{
				ModifyTableState *modify = (ModifyTableState *) node;
				ResultRelInfo *root = modify->rootResultRelInfo;

				return (root != NULL ? root : modify->resultRelInfo)->ri_RelationDesc;
			}
		case T_BitmapHeapScanState:
		case T_CustomScanState:
		case T_ForeignScanState:
		case T_IndexOnlyScanState:
		case T_IndexScanState:
		case T_SampleScanState:
		case T_SeqScanState:
		case T_TidScanState:
#ifdef HAVE_TID_RANGE_SCAN
		case T_TidRangeScanState:
#endif
			return ((ScanState *) node)->ss_currentRelation;
		default:
			return NULL;
	}
}

static Relation
index_of(PlanState *node)
{
	switch (nodeTag(node))
	{
		case T_IndexScanState:
			return ((IndexScanState *) node)->iss_RelationDesc;
		case T_IndexOnlyScanState:
			return ((IndexOnlyScanState *) node)->ioss_RelationDesc;
		case T_BitmapIndexScanState:
			return ((BitmapIndexScanState *) node)->biss_RelationDesc;
		default:
			return NULL;
	}
}

/*
 * Returns a hash of a node's indexes, and lists them if names is not NULL. Those
 * under a BitmapAnd or BitmapOr count as its own, as no sample can tell them apart.
 */
static uint64
list_indexes(PlanState *node, StringInfo names)
{
	Relation	index = index_of(node);
	uint64		hash = index == NULL ? 0 : RelationGetRelid(index);

	if (index != NULL && names != NULL)
		appendStringInfo(names, "%s%s", names->len > 0 ? ", " : "", RelationGetRelationName(index));
	for (int i = 0; IsA(node, BitmapAndState) && i < ((BitmapAndState *) node)->nplans; i++)
		hash = place_hash(hash, list_indexes(((BitmapAndState *) node)->bitmapplans[i], names));
	for (int i = 0; IsA(node, BitmapOrState) && i < ((BitmapOrState *) node)->nplans; i++)
		hash = place_hash(hash, list_indexes(((BitmapOrState *) node)->bitmapplans[i], names));
	return hash;
}

static void
describe(Place *place, PlanState *node)
{
	Relation	relation = relation_of(node);
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, "%s%s", prefix_of(node), type_name(node));
	place->name = place_text(text.data, text.len);
	place->number = node->plan->plan_node_id;
	if (relation != NULL)
		place->relation = place_text(RelationGetRelationName(relation), strlen(RelationGetRelationName(relation)));

	resetStringInfo(&text);
	list_indexes(node, &text);
	if (text.len > 0)
		place->index = place_text(text.data, text.len);
	pfree(text.data);
}

static PlanState *
multi_exec_child(PlanState *node)
{
	if (IsA(node, HashJoinState))
		return innerPlanState(node);
	return IsA(node, BitmapHeapScanState) ? outerPlanState(node) : NULL;
}

/* A statement that is planned anew keeps the places of the nodes that stay the same. */
PlaceId
place_of_node(PlaceId parent, PlanState *node)
{
	Relation	relation = relation_of(node);
	PlanState  *child = multi_exec_child(node);
	uint64		key = place_hash((uintptr_t) type_name(node), node->plan->plan_node_id);
	bool		is_new;
	PlaceId		id;

	key = place_hash(key, (uintptr_t) prefix_of(node));
	key = place_hash(key, relation == NULL ? 0 : RelationGetRelid(relation));
	key = place_hash(key, list_indexes(child != NULL ? child : node, NULL));
	id = place_find(parent, PLACE_NODE, key, &is_new);
	if (is_new)
		describe(&places[id], node);
	if (is_new && child != NULL)
		places[id].link = place_of_node(id, child);
	return id;
}
