/*
 * load.c
 *	  What the two ways of loading a table have in common.
 *
 * Like CREATE TABLE AS (createas.c), the loaders hand rows to the table access
 * method and do nothing else.  That is right for a table just created; here
 * the table is the user's, so it must be one for which INSERT would do no more.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/objectaddress.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rls.h"

#include "column.h"
#include "load.h"
#include "query.h"

/* Why writing straight to the table would differ from INSERT, or NULL. */
static const char *
obstacle(Relation target)
{
	TupleDesc	desc = RelationGetDescr(target);

	if (target->rd_rel->relkind != RELKIND_RELATION || IsSystemRelation(target))
		return "it is not an ordinary table";
	if (target->rd_rel->relispartition)
		return "it is a partition";
	if (RelationGetIndexList(target) != NIL)
		return "it has indexes";
	if (target->trigdesc != NULL)
		return "it has triggers or foreign keys";
	if (target->rd_rules != NULL)
		return "it has rules";
	if (desc->constr != NULL && desc->constr->num_check > 0)
		return "it has check constraints";
	if (check_enable_rls(RelationGetRelid(target), InvalidOid, false) == RLS_ENABLED)
		return "row security applies to it";

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if (column->attisdropped)
			return "it has dropped columns";
		if (column->attnotnull)
			return "it has not-null constraints";
		if (column->attgenerated)
			return "it has generated columns";
		/* A source row may end early, meaning nulls; here it would mean the default. */
		if (column->atthasmissing)
			return "it has columns that were added with a default";
	}
	return NULL;
}

static void
check_target(Relation target)
{
	Oid			relid = RelationGetRelid(target);
	const char *why;

	if (pg_class_aclcheck(relid, GetUserId(), ACL_INSERT) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relid, GetUserId(), ACL_INSERT, ACLMASK_ALL) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(target->rd_rel->relkind),
					   RelationGetRelationName(target));

	if (!target->rd_islocaltemp)
		PreventCommandIfReadOnly("INSERT");
	PreventCommandIfParallelMode("INSERT");

	if ((why = obstacle(target)) != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot load \"%s\" directly: %s", RelationGetRelationName(target), why),
				 errhint("Use INSERT, or a table made by CREATE TABLE AS ... WITH NO DATA.")));
}

/* Rows are stored as they come, so nothing may need a cast or a length check. */
static void
check_columns(Relation target, TupleDesc given)
{
	TupleDesc	wanted = RelationGetDescr(target);

	if (given->natts != wanted->natts)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("query returns %d columns, but \"%s\" has %d",
						given->natts, RelationGetRelationName(target), wanted->natts)));

	for (int i = 0; i < wanted->natts; i++)
	{
		Form_pg_attribute to = TupleDescAttr(wanted, i);
		Form_pg_attribute from = TupleDescAttr(given, i);

		if (from->atttypid != to->atttypid ||
			(to->atttypmod >= 0 && from->atttypmod != to->atttypmod))
			ereport(ERROR,
					(errcode(ERRCODE_DATATYPE_MISMATCH),
					 errmsg("column \"%s\" is %s, but the query returns %s",
							NameStr(to->attname),
							format_type_with_typemod(to->atttypid, to->atttypmod),
							format_type_with_typemod(from->atttypid, from->atttypmod)),
					 errhint("Add a cast to the query.")));
	}
}

/*
 * The bulk state keeps a buffer pinned, and a pin belongs to the portal that
 * was running when it was taken.  So the state lives from startup to shutdown.
 */
static void
load_startup(DestReceiver *self, int operation, TupleDesc desc)
{
	Loader	   *loader = (Loader *) self;

	check_columns(loader->target, desc);
	/* The query's snapshot is no newer, so it does not see the rows we add. */
	loader->command = GetCurrentCommandId(true);
	loader->bulk = GetBulkInsertState();
}

static void
load_shutdown(DestReceiver *self)
{
	Loader	   *loader = (Loader *) self;

	if (loader->flush != NULL)
		loader->flush(loader);
	FreeBulkInsertState(loader->bulk);
	table_finish_bulk_insert(loader->target, LOAD_OPTIONS);
}

/* The body of a SQL function (target regclass, query text) returns bigint. */
Datum
load_rows(FunctionCallInfo fcinfo, Loader *loader)
{
	char	   *query = text_to_cstring(PG_GETARG_TEXT_PP(1));
	Portal		cursor;
	uint64		rows;

	/* INSERT's lock, which keeps others from adding an index or a constraint. */
	loader->target = open_relation(PG_GETARG_OID(0), RowExclusiveLock);
	check_target(loader->target);

	loader->pub.rStartup = load_startup;
	loader->pub.rShutdown = load_shutdown;
	loader->pub.rDestroy = receiver_noop;
	loader->pub.mydest = DestNone;

	connect_spi();
	cursor = open_cursor(query, false);
	rows = PortalRunFetch(cursor, FETCH_FORWARD, FETCH_ALL, &loader->pub);
	SPI_cursor_close(cursor);
	SPI_finish();

	CommandCounterIncrement();
	relation_close(loader->target, NoLock);
	PG_RETURN_INT64(rows);
}
