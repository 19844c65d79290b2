/*
 * rows.c
 *		The sets of rows that the counting functions return.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "core/probe.h"
#include "count/count.h"

static ReturnSetInfo *output;	/* valid only within the function that began it */

void
count_put_row(Datum *values, bool *nulls)
{
	tuplestore_putvalues(output->setResult, output->setDesc, values, nulls);
}

/* Adds a row of (name, value, note). A NULL pointer becomes an SQL null. */
static void
emit_row(const char *name, const int64 *value, const char *note)
{
	Datum		values[3] = {0};
	bool		nulls[3] = {name == NULL, value == NULL, note == NULL};

	if (name != NULL)
		values[0] = CStringGetTextDatum(name);
	if (value != NULL)
		values[1] = Int64GetDatum(*value);
	if (note != NULL)
		values[2] = CStringGetTextDatum(note);
	count_put_row(values, nulls);
}

void
count_emit(const char *name, int64 value)
{
	emit_row(name, &value, NULL);
}

void
count_emit_missing(const char *name, const char *reason)
{
	emit_row(name, NULL, reason);
}

void
count_emit_warning(const char *warning)
{
	emit_row(NULL, NULL, warning);
}

/* Does what InitMaterializedSRF() does from PostgreSQL 15 on. */
void
count_begin_rows(FunctionCallInfo fcinfo)
{
	MemoryContext caller;

	output = (ReturnSetInfo *) fcinfo->resultinfo;
	if (output == NULL || !IsA(output, ReturnSetInfo) ||
		!(output->allowedModes & SFRM_Materialize))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("set-valued function called in context that cannot accept a set")));

	caller = MemoryContextSwitchTo(output->econtext->ecxt_per_query_memory);
	output->returnMode = SFRM_Materialize;
	output->setDesc = probe_result_columns(fcinfo);
	output->setResult = tuplestore_begin_heap(true, false, work_mem);
	MemoryContextSwitchTo(caller);
}
