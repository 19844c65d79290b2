/*
 * probe.c
 *		What makes splab_probe a loadable module, and what all its SQL functions
 *		need. Each instrument has files of its own, and none does anything until
 *		one of its functions is called.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"

#include "probe.h"

PG_MODULE_MAGIC;

/*
 * The test is of who logged in, so that an experiment may SET ROLE or SET
 * SESSION AUTHORIZATION.
 */
void
probe_require_superuser(void)
{
	if (!superuser_arg(GetAuthenticatedUserId()))
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				 errmsg("must be connected as a superuser to use splab_probe")));
}

/* The OUT parameters of the function that is being called. */
TupleDesc
probe_result_columns(FunctionCallInfo fcinfo)
{
	TupleDesc	columns;

	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return columns;
}
