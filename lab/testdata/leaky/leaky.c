/* Functions that pile up memory if they are told to, and otherwise do the same work properly. */
#include "postgres.h"

#include "executor/spi.h"
#include "funcapi.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(remember);
PG_FUNCTION_INFO_V1(enter);
PG_FUNCTION_INFO_V1(look_up);
PG_FUNCTION_INFO_V1(scratch);
PG_FUNCTION_INFO_V1(read_each);
PG_FUNCTION_INFO_V1(many_rows);

/* This asks the same context for far more than remember() leaks, and gives it all back. */
static pg_noinline void
borrow(void)
{
	pfree(MemoryContextAlloc(TopMemoryContext, 4000));
}

Datum
remember(PG_FUNCTION_ARGS)
{
	void	   *note = MemoryContextAlloc(TopMemoryContext, 128);

	borrow();
	if (!PG_GETARG_BOOL(0))
		pfree(note);
	PG_RETURN_INT32(1);
}

/* A cache, which levels off if its keys are few. */
Datum
enter(PG_FUNCTION_ARGS)
{
	static HTAB *cache;
	HASHCTL		sizes = {.keysize = sizeof(int32), .entrysize = 64};
	int32		key = PG_GETARG_INT32(0);

	if (cache == NULL)
		cache = hash_create("leaky cache", 16, &sizes, HASH_ELEM | HASH_BLOBS);
	hash_search(cache, &key, HASH_ENTER, NULL);
	PG_RETURN_INT32(1);
}

Datum
look_up(PG_FUNCTION_ARGS)
{
	static SPIPlanPtr plan;

	SPI_connect();
	if (plan == NULL || PG_GETARG_BOOL(0))
	{
		plan = SPI_prepare("select 1", 0, NULL);
		SPI_keepplan(plan);
	}
	SPI_execute_plan(plan, NULL, NULL, true, 0);
	SPI_finish();
	PG_RETURN_INT32(1);
}

Datum
scratch(PG_FUNCTION_ARGS)
{
	MemoryContextAllocZero(PG_GETARG_BOOL(0) ? fcinfo->flinfo->fn_mcxt : CurrentMemoryContext, 256);
	PG_RETURN_INT32(1);
}

Datum
read_each(PG_FUNCTION_ARGS)
{
	SPI_connect();
	for (int i = 0; i < PG_GETARG_INT32(1); i++)
	{
		SPI_execute("select 1", true, 0);
		if (!PG_GETARG_BOOL(0))
			SPI_freetuptable(SPI_tuptable);
	}
	SPI_finish();
	PG_RETURN_INT32(1);
}

/* Its rows rightly stay in the query's memory. */
Datum
many_rows(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *set = (ReturnSetInfo *) fcinfo->resultinfo;
	MemoryContext caller = MemoryContextSwitchTo(set->econtext->ecxt_per_query_memory);

	set->returnMode = SFRM_Materialize;
	set->setDesc = CreateTupleDescCopy(set->expectedDesc);
	set->setResult = tuplestore_begin_heap(true, false, 64 * 1024);
	MemoryContextSwitchTo(caller);
	for (int i = 0; i < PG_GETARG_INT32(0); i++)
	{
		Datum		value = Int32GetDatum(i);
		bool		is_null = false;

		tuplestore_putvalues(set->setResult, set->setDesc, &value, &is_null);
	}
	return (Datum) 0;
}
