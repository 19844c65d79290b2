/*
 * probe.c
 *		What all of splab_probe's SQL functions need.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"

#include "core/probe.h"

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

/* Those parameters' values, none of them null, as the function's result. */
Datum
probe_make_row(FunctionCallInfo fcinfo, Datum *values)
{
	TupleDesc	desc = probe_result_columns(fcinfo);

	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc), values,
											 palloc0(desc->natts * sizeof(bool))));
}

/*
 * Zeroes that owe nothing to palloc() or malloc(), which are among the things
 * being measured. Only the pages that are used take memory.
 */
void *
probe_map(Size size)
{
	void	   *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		ereport(ERROR,
				(errcode(ERRCODE_OUT_OF_MEMORY),
				 errmsg("could not map %zu bytes for splab_probe: %m", size)));
	return memory;
}

void
probe_require_range(const char *name, int32 value, int32 least, int32 most)
{
	if (value < least || value > most)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("%s must be between %d and %d", name, least, most)));
}
