/*
 * load_single.c
 *	  Load a table a row at a time, as CREATE TABLE AS does.
 *
 * Each row locks a buffer and writes a WAL record of its own.  Compare
 * intorel_receive in createas.c.
 */
#include "postgres.h"

#include "compat.h"
#include "load.h"

PG_FUNCTION_INFO_V1(load_single);

static bool
insert_row(TupleTableSlot *slot, DestReceiver *self)
{
	Loader	   *loader = (Loader *) self;

	table_tuple_insert(loader->target, slot, loader->command, LOAD_OPTIONS, loader->bulk);
	return true;
}

Datum
load_single(PG_FUNCTION_ARGS)
{
	Loader		loader = {.pub.receiveSlot = insert_row};

	return load_rows(fcinfo, &loader);
}
