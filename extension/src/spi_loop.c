/*
 * spi_loop.c
 *	  One small query run many times: planned each time, or planned once.
 *
 * Both loops take read_only, which decides whether each execution gets a
 * snapshot of its own.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "query.h"

PG_FUNCTION_INFO_V1(spi_replan_loop);
PG_FUNCTION_INFO_V1(spi_kept_loop);

typedef struct KeptPlan
{
	struct KeptPlan *next;
	SPIPlanPtr	plan;
	char		query[FLEXIBLE_ARRAY_MEMBER];
} KeptPlan;

/* Like PL/pgSQL's, these last as long as the session. */
static KeptPlan *kept_plans = NULL;

/* The type of $1. */
static Oid	counter_type = INT4OID;

static SPIPlanPtr
kept_plan(const char *query)
{
	KeptPlan   *kept;
	SPIPlanPtr	plan;

	for (kept = kept_plans; kept != NULL; kept = kept->next)
	{
		if (strcmp(kept->query, query) == 0)
			return kept->plan;
	}

	plan = prepare_query(query, 1, &counter_type);
	SPI_keepplan(plan);			/* or SPI_finish would free it */

	kept = MemoryContextAlloc(TopMemoryContext, offsetof(KeptPlan, query) + strlen(query) + 1);
	strcpy(kept->query, query);
	kept->plan = plan;
	kept->next = kept_plans;
	kept_plans = kept;
	return plan;
}

/* Add the one integer that a query returned, unless it is null, and free the result. */
static void
add_result(int64 *total, int code)
{
	Oid			type = InvalidOid;
	bool		isnull;
	Datum		value;

	if (code < 0)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("SPI cannot run this query: %s", SPI_result_code_string(code))));
	if (SPI_tuptable != NULL && SPI_processed == 1 && SPI_tuptable->tupdesc->natts == 1)
		type = SPI_gettypeid(SPI_tuptable->tupdesc, 1);
	if (type != INT4OID && type != INT8OID)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("query must return one row with one integer or bigint")));

	value = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull);
	if (!isnull &&
		pg_add_s64_overflow(*total, type == INT4OID ? DatumGetInt32(value) : DatumGetInt64(value), total))
		ereport(ERROR,
				(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				 errmsg("bigint out of range")));
	SPI_freetuptable(SPI_tuptable);
	CHECK_FOR_INTERRUPTS();
}

Datum
spi_replan_loop(PG_FUNCTION_ARGS)
{
	char	   *query = text_to_cstring(PG_GETARG_TEXT_PP(0));
	int			times = PG_GETARG_INT32(1);
	bool		read_only = PG_GETARG_BOOL(2);
	int64		total = 0;

	require_positive("times", times);
	connect_spi();
	for (int i = 0; i < times; i++)
	{
		Datum		counter = Int32GetDatum(i + 1);

		add_result(&total, SPI_execute_with_args(query, 1, &counter_type, &counter, NULL,
												 read_only, 0));
	}
	SPI_finish();
	PG_RETURN_INT64(total);
}

Datum
spi_kept_loop(PG_FUNCTION_ARGS)
{
	char	   *query = text_to_cstring(PG_GETARG_TEXT_PP(0));
	int			times = PG_GETARG_INT32(1);
	bool		read_only = PG_GETARG_BOOL(2);
	int64		total = 0;
	SPIPlanPtr	plan;

	require_positive("times", times);
	connect_spi();
	plan = kept_plan(query);
	for (int i = 0; i < times; i++)
	{
		Datum		counter = Int32GetDatum(i + 1);

		add_result(&total, SPI_execute_plan(plan, &counter, NULL, read_only, 0));
	}
	SPI_finish();
	PG_RETURN_INT64(total);
}
