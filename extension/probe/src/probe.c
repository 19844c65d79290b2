/*
 * probe.c
 *		What makes splab_probe a loadable module, and what all its SQL functions
 *		need. Each instrument has files of its own, and none does anything until
 *		one of its functions is called, in this backend or in its parallel leader.
 *		clients.c has the exception.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"

#include "probe.h"
#include "workers.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	workers_obey();
	clients_obey();
}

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
