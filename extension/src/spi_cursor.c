/*
 * spi_cursor.c
 *	  The norm through an SPI cursor, a batch of rows at a time.
 *
 * Every fetch restarts the executor, and makes a memory context to hold a copy
 * of each row.  The executor checks privileges and answers interrupts.
 */
#include "postgres.h"

#include "column.h"
#include "norm.h"
#include "query.h"

PG_FUNCTION_INFO_V1(spi_norm);

Datum
spi_norm(PG_FUNCTION_ARGS)
{
	char	   *query = column_query(PG_GETARG_OID(0), NameStr(*PG_GETARG_NAME(1)));
	int			batch = PG_GETARG_INT32(2);
	Norm		norm = {0};
	Portal		cursor;
	uint64		fetched;

	require_positive("batch", batch);
	connect_spi();
	cursor = open_cursor(query, true);
	require_float8_result(cursor->tupDesc);

	do
	{
		SPI_cursor_fetch(cursor, true, batch);
		fetched = SPI_processed;
		for (uint64 i = 0; i < fetched; i++)
		{
			bool		isnull;
			Datum		x = SPI_getbinval(SPI_tuptable->vals[i],
										  SPI_tuptable->tupdesc, 1, &isnull);

			if (!isnull)
				norm_add(&norm, DatumGetFloat8(x));
		}
		SPI_freetuptable(SPI_tuptable);
	} while (fetched > 0);

	SPI_cursor_close(cursor);
	SPI_finish();
	return norm_result(fcinfo, &norm);
}
