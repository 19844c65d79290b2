/*
 * spi_drain.c
 *	  What fetching holds in memory, with and without SPI_freetuptable.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "instrument.h"
#include "query.h"

PG_FUNCTION_INFO_V1(spi_drain);

/* A leak shown on purpose must not be able to take the machine down. */
#define LEAK_LIMIT_MB 256

typedef struct Drained
{
	int64		rows;
	int64		fetches;		/* the last, which finds no row, included */
	int64		peak_bytes;
} Drained;

/* What the last fetch took from malloc.  The cheap way to ask came with 13. */
static int64
tuptable_bytes(void)
{
#ifdef HAVE_CONTEXT_MEM_ALLOCATED
	return MemoryContextMemAllocated(SPI_tuptable->tuptabcxt, false);
#else
	return context_counters(SPI_tuptable->tuptabcxt).totalspace;
#endif
}

static Drained
drain(Portal cursor, int batch, bool free_each)
{
	Drained		total = {0};
	int64		leaked = 0;
	uint64		fetched;

	do
	{
		int64		bytes;

		SPI_cursor_fetch(cursor, true, batch);
		fetched = SPI_processed;
		bytes = tuptable_bytes();
		total.rows += fetched;
		total.fetches++;
		total.peak_bytes = Max(total.peak_bytes, leaked + bytes);

		if (free_each)
			SPI_freetuptable(SPI_tuptable);
		else
			leaked += bytes;	/* the next fetch overwrites only the pointer */

		if (leaked > LEAK_LIMIT_MB * 1024 * 1024)
			ereport(ERROR,
					(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					 errmsg("stopped after leaking %d MB", LEAK_LIMIT_MB),
					 errhint("Fetch fewer rows, or pass free => true.")));
	} while (fetched > 0);
	return total;
}

Datum
spi_drain(PG_FUNCTION_ARGS)
{
	char	   *query = text_to_cstring(PG_GETARG_TEXT_PP(0));
	int			batch = PG_GETARG_INT32(1);
	Portal		cursor;
	Drained		total;
	TupleDesc	desc;
	Datum		values[3];
	bool		nulls[3] = {0};

	require_positive("batch", batch);
	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	connect_spi();
	cursor = open_cursor(query, true);
	total = drain(cursor, batch, PG_GETARG_BOOL(2));
	SPI_cursor_close(cursor);
	SPI_finish();

	values[0] = Int64GetDatum(total.rows);
	values[1] = Int64GetDatum(total.fetches);
	values[2] = Int64GetDatum(total.peak_bytes);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc), values, nulls)));
}
