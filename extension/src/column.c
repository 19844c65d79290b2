/*
 * column.c
 *	  From (regclass, name) arguments to a float8 column.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "column.h"
#include "compat.h"

/*
 * Lock and open a relation that the user could have named in SQL.  Any number
 * can be cast to regclass, so the argument itself proves nothing.
 */
Relation
open_relation(Oid relid, LOCKMODE lockmode)
{
	Relation	rel = try_relation_open(relid, lockmode);
	Oid			schema;
	AclResult	allowed;

	if (rel == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_TABLE),
				 errmsg("relation with OID %u does not exist", relid)));

	/* Their pages are in that session's own buffers, which we cannot see. */
	if (RELATION_IS_OTHER_TEMP(rel))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot access temporary tables of other sessions")));

	schema = RelationGetNamespace(rel);
	allowed = schema_aclcheck(schema, GetUserId(), ACL_USAGE);
	if (allowed != ACLCHECK_OK)
		aclcheck_error(allowed, OBJECT_SCHEMA, get_namespace_name(schema));

	return rel;
}

/* Find a column by name.  It must be float8, or a domain over it. */
AttrNumber
float8_column(Relation rel, const char *column)
{
	AttrNumber	attnum = get_attnum(RelationGetRelid(rel), column);
	Oid			type;

	if (attnum == InvalidAttrNumber)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("column \"%s\" of relation \"%s\" does not exist",
						column, RelationGetRelationName(rel)),
				 errhint("Give the name as it is stored, without double quotes.")));

	type = get_atttype(RelationGetRelid(rel), attnum);
	if (getBaseType(type) != FLOAT8OID)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("column \"%s\" of relation \"%s\" is %s, not double precision",
						column, RelationGetRelationName(rel), format_type_be(type)),
				 errhint("The SPI functions can read a view that casts it.")));

	return attnum;
}

/*
 * Build "SELECT column FROM relation".  The lock is kept to the end of the
 * transaction, so that the table is not renamed before the query is parsed.
 * Privileges and row security are left to the executor.
 */
char *
column_query(Oid relid, const char *column)
{
	Relation	rel = open_relation(relid, AccessShareLock);
	char	   *schema = get_namespace_name(RelationGetNamespace(rel));
	char	   *query;

	(void) float8_column(rel, column);
	query = psprintf("SELECT %s FROM %s", quote_identifier(column),
					 quote_qualified_identifier(schema, RelationGetRelationName(rel)));
	relation_close(rel, NoLock);
	return query;
}

/*
 * Check what a column_query really returns.  No lock stops a schema from being
 * renamed, so the text could have come to mean another table.
 */
void
require_float8_result(TupleDesc desc)
{
	if (desc->natts != 1 || getBaseType(TupleDescAttr(desc, 0)->atttypid) != FLOAT8OID)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("query did not return one double precision column")));
}
