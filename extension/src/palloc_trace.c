/*
 * palloc_trace.c
 *	  AllocSet's blocks and free lists, watched one call at a time.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "instrument.h"

PG_FUNCTION_INFO_V1(palloc_trace);

#define MAX_STEPS 1000
#define MAX_REQUEST (1024 * 1024)

/* What a step allocated.  Steps count from 1, as SQL arrays do. */
typedef struct Chunk
{
	void	   *address;		/* kept after it is freed, to notice reuse */
	bool		live;
} Chunk;

/* Make one call on the context, and return it as C. */
static char *
play(MemoryContext context, Chunk *chunks, int step, int request)
{
	if (request == 0)
	{
		MemoryContextReset(context);
		for (int i = 1; i < step; i++)
			chunks[i].live = false;
		return "MemoryContextReset";
	}

	if (request > MAX_REQUEST)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("step %d asks for more than %d bytes", step, MAX_REQUEST)));
	if (request > 0)
	{
		chunks[step] = (Chunk) {MemoryContextAlloc(context, request), true};
		return psprintf("palloc(%d)", request);
	}

	if (request <= -step || !chunks[-request].live)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("step %d frees a chunk that is not allocated", step),
				 errhint("-N frees the chunk that step N allocated, once.")));
	pfree(chunks[-request].address);
	chunks[-request].live = false;
	return psprintf("pfree(step %d)", -request);
}

/* The first step that was given this step's address, or 0 if none before it. */
static int
first_holder(const Chunk *chunks, int step)
{
	for (int i = 1; i < step; i++)
	{
		if (chunks[i].address == chunks[step].address)
			return i;
	}
	return 0;
}

Datum
palloc_trace(PG_FUNCTION_ARGS)
{
	Datum	   *requests;
	int			steps;
	Chunk	   *chunks;
	MemoryContext context;

	deconstruct_array(PG_GETARG_ARRAYTYPE_P(0), INT4OID, sizeof(int32), true, 'i',
					  &requests, NULL, &steps);
	if (steps > MAX_STEPS)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("at most %d steps can be traced", MAX_STEPS)));

	begin_table(fcinfo);
	chunks = palloc0((steps + 1) * sizeof(Chunk));
	/* The sizes that spi_dest_startup gives each SPITupleTable. */
	context = AllocSetContextCreate(CurrentMemoryContext, "palloc_trace", ALLOCSET_DEFAULT_SIZES);

	for (int step = 1; step <= steps; step++)
	{
		char	   *call = play(context, chunks, step, DatumGetInt32(requests[step - 1]));
		bool		allocated = chunks[step].live;
		int			holder = allocated ? first_holder(chunks, step) : 0;
		MemoryContextCounters counters = context_counters(context);
		Datum		values[] = {
			Int32GetDatum(step),
			CStringGetTextDatum(call),
			Int64GetDatum(allocated ? GetMemoryChunkSpace(chunks[step].address) : 0),
			Int32GetDatum(holder),
			Int64GetDatum(counters.nblocks),
			Int64GetDatum(counters.totalspace),
			Int64GetDatum(counters.freechunks),
		};
		bool		nulls[lengthof(values)] = {[2] = !allocated, [3] = holder == 0};

		add_table_row(fcinfo, values, nulls);
	}

	MemoryContextDelete(context);
	return (Datum) 0;
}
