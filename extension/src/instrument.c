/*
 * instrument.c
 *	  Helpers for the functions that report on memory.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "instrument.h"

/* The allocator's own account of one context, without its children. */
MemoryContextCounters
context_counters(MemoryContext context)
{
	MemoryContextCounters counters = {0};

#ifdef HAVE_STATS_TO_STDERR
	context->methods->stats(context, NULL, NULL, &counters, false);
#else
	context->methods->stats(context, NULL, NULL, &counters);
#endif
	return counters;
}

/* Set up to return a table.  From 15 on this is InitMaterializedSRF. */
void
begin_table(FunctionCallInfo fcinfo)
{
	ReturnSetInfo *set = (ReturnSetInfo *) fcinfo->resultinfo;
	MemoryContext caller;

	if (set == NULL || !IsA(set, ReturnSetInfo) || !(set->allowedModes & SFRM_Materialize))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("set-valued function called in context that cannot accept a set")));

	caller = MemoryContextSwitchTo(set->econtext->ecxt_per_query_memory);
	if (get_call_result_type(fcinfo, NULL, &set->setDesc) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	set->returnMode = SFRM_Materialize;
	set->setResult = tuplestore_begin_heap((set->allowedModes & SFRM_Materialize_Random) != 0,
										   false, work_mem);
	MemoryContextSwitchTo(caller);
}

void
add_table_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	ReturnSetInfo *set = (ReturnSetInfo *) fcinfo->resultinfo;

	tuplestore_putvalues(set->setResult, set->setDesc, values, nulls);
}
