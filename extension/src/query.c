/*
 * query.c
 *	  SPI calls whose error codes are turned into errors.
 */
#include "postgres.h"

#include "query.h"

void
connect_spi(void)
{
	if (SPI_connect() != SPI_OK_CONNECT)
		elog(ERROR, "SPI_connect failed");
}

/* Parse one statement that returns rows.  It is planned when it first runs. */
SPIPlanPtr
prepare_query(const char *query, int nargs, Oid *argtypes)
{
	SPIPlanPtr	plan = SPI_prepare(query, nargs, argtypes);

	if (plan == NULL)
		elog(ERROR, "SPI_prepare failed: %s", SPI_result_code_string(SPI_result));
	if (!SPI_is_cursor_plan(plan))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("query must be one statement that returns rows")));
	return plan;
}

/* Plan a query and start the executor.  No row of a SELECT is read yet. */
Portal
open_cursor(const char *query, bool read_only)
{
	return SPI_cursor_open(NULL, prepare_query(query, 0, NULL), NULL, NULL, read_only);
}

void
require_positive(const char *argument, int value)
{
	if (value < 1)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("%s must be at least 1", argument)));
}

/* For the callbacks of a DestReceiver that have nothing to do. */
void
receiver_noop(DestReceiver *self)
{
}
