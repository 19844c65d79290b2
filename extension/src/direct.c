/*
 * direct.c
 *	  What a scan that bypasses the executor must do for itself.
 *
 * A query gets all of this from the parser, the rewriter, the planner and
 * ExecutorStart.  Leave any of it out, and a scan returns a wrong number or
 * shows rows to someone who may not see them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "access/xlog.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/rls.h"

#include "column.h"
#include "compat.h"
#include "direct.h"

static void
refuse(Relation rel, const char *why)
{
	ereport(ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("cannot scan \"%s\" directly: %s", RelationGetRelationName(rel), why),
			 errhint("Use spi_stream_norm, which goes through the planner.")));
}

/* As in SQL, only the table that was named is checked, and not its children. */
static void
check_access(Relation rel, AttrNumber attnum)
{
	Oid			relid = RelationGetRelid(rel);

	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
		pg_attribute_aclcheck(relid, attnum, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(rel->rd_rel->relkind),
					   RelationGetRelationName(rel));

	if (check_enable_rls(relid, InvalidOid, false) == RLS_ENABLED)
		refuse(rel, "row security applies to it");
}

/* Is the column's every value on heap pages that we can read? */
static void
check_storage(Relation rel, AttrNumber attnum)
{
	char		kind = rel->rd_rel->relkind;

	if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW)
		refuse(rel, "it is not a table or a materialized view");
	if (rel->rd_tableam != GetHeapamTableAmRoutine())
		refuse(rel, "its access method is not heap");
	if (TupleDescAttr(RelationGetDescr(rel), attnum - 1)->attgenerated ==
		ATTRIBUTE_GENERATED_VIRTUAL)
		refuse(rel, "the column is virtual");

	if (!RelationIsPopulated(rel))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("materialized view \"%s\" has not been populated",
						RelationGetRelationName(rel)),
				 errhint("Use the REFRESH MATERIALIZED VIEW command.")));
	if (rel->rd_rel->relpersistence != RELPERSISTENCE_PERMANENT && RecoveryInProgress())
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot access temporary or unlogged relations during recovery")));
}

/*
 * The body of a SQL function (rel regclass, col name) that reads the table and
 * all its partitions or inheritance children with read_heap.
 */
Datum
direct_norm(FunctionCallInfo fcinfo, HeapReader read_heap)
{
	Oid			relid = PG_GETARG_OID(0);
	const char *column = NameStr(*PG_GETARG_NAME(1));
	Relation	parent = open_relation(relid, AccessShareLock);
	Norm		norm = {0};
	List	   *family;
	ListCell   *cell;

	check_access(parent, float8_column(parent, column));

	family = find_all_inheritors(relid, AccessShareLock, NULL);
	foreach(cell, family)
	{
		Relation	rel = relation_open(lfirst_oid(cell), NoLock);

		/* The planner, too, passes over other sessions' temporary children. */
		if (rel->rd_rel->relkind != RELKIND_PARTITIONED_TABLE &&
			!RELATION_IS_OTHER_TEMP(rel))
		{
			/* A child can hold the column in another position. */
			AttrNumber	attnum = float8_column(rel, column);

			check_storage(rel, attnum);
			read_heap(rel, attnum, &norm);
		}
		relation_close(rel, NoLock);
	}

	relation_close(parent, NoLock);
	return norm_result(fcinfo, &norm);
}
