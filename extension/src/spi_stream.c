/*
 * spi_stream.c
 *	  The norm through SPI, with rows sent to a DestReceiver of our own.
 *
 * The executor runs once and lends us each row in its own slot, so nothing is
 * allocated or copied.  The planner, privileges and row security all apply.
 */
#include "postgres.h"

#include "tcop/pquery.h"

#include "column.h"
#include "compat.h"
#include "norm.h"
#include "query.h"

PG_FUNCTION_INFO_V1(spi_stream_norm);

typedef struct NormReceiver
{
	DestReceiver pub;			/* first, so that callbacks can cast to us */
	Norm		norm;
} NormReceiver;

static void
norm_startup(DestReceiver *self, int operation, TupleDesc desc)
{
	require_float8_result(desc);
}

/* The slot is only ours until we return.  Returning false would stop the query. */
static bool
norm_receive(TupleTableSlot *slot, DestReceiver *self)
{
	bool		isnull;
	Datum		x = slot_getattr(slot, 1, &isnull);

	if (!isnull)
		norm_add(&((NormReceiver *) self)->norm, DatumGetFloat8(x));
	return true;
}

static void
stream_rows(const char *query, DestReceiver *receiver)
{
#ifdef HAVE_SPI_EXECUTE_EXTENDED
	SPIExecuteOptions options = {.read_only = true, .dest = receiver};
	int			code = SPI_execute_extended(query, &options);

	if (code < 0)
		elog(ERROR, "SPI_execute_extended failed: %s", SPI_result_code_string(code));
#else
	/* SPI takes no receiver before 14, but the portal behind a cursor does. */
	Portal		cursor = open_cursor(query, true);

	PortalRunFetch(cursor, FETCH_FORWARD, FETCH_ALL, receiver);
	SPI_cursor_close(cursor);
#endif
}

Datum
spi_stream_norm(PG_FUNCTION_ARGS)
{
	char	   *query = column_query(PG_GETARG_OID(0), NameStr(*PG_GETARG_NAME(1)));
	NormReceiver receiver = {
		.pub.rStartup = norm_startup,
		.pub.receiveSlot = norm_receive,
		.pub.rShutdown = receiver_noop,
		.pub.rDestroy = receiver_noop,
		.pub.mydest = DestNone,
	};

	connect_spi();
	stream_rows(query, &receiver.pub);
	SPI_finish();
	return norm_result(fcinfo, &receiver.norm);
}
