/*
 * load_multi.c
 *	  Load a table in batches, as COPY does.
 *
 * Rows are held back, then written with one buffer lock and one WAL record for
 * each page that they fill.  The fewer rows fit a page, the less that saves.
 */
#include "postgres.h"

#include "executor/tuptable.h"
#include "utils/memutils.h"

#include "compat.h"
#include "load.h"

PG_FUNCTION_INFO_V1(load_multi);

/* A batch ends at whichever comes first.  These are COPY's limits. */
#define BATCH_ROWS 1000
#define BATCH_BYTES 65535

typedef struct BatchLoader
{
	Loader		base;
	MemoryContext slot_memory;	/* the slots, and the rows that they hold */
	MemoryContext flush_memory; /* what table_multi_insert leaves behind */
	TupleDesc	desc;			/* NULL until the first row */
	int			rows;
	Size		bytes;
	TupleTableSlot *slots[BATCH_ROWS];	/* each made when first needed */
} BatchLoader;

static void
insert_batch(Loader *loader)
{
	BatchLoader *batch = (BatchLoader *) loader;
	MemoryContext caller;

	if (batch->rows == 0)
		return;

	caller = MemoryContextSwitchTo(batch->flush_memory);
	table_multi_insert(loader->target, batch->slots, batch->rows,
					   loader->command, LOAD_OPTIONS, loader->bulk);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(batch->flush_memory);

	for (int i = 0; i < batch->rows; i++)
		ExecClearTuple(batch->slots[i]);
	batch->rows = 0;
	batch->bytes = 0;
}

static TupleTableSlot *
make_slot(BatchLoader *batch)
{
	MemoryContext caller = MemoryContextSwitchTo(batch->slot_memory);
	TupleTableSlot *slot;

	/* A copy has no reference count, so the slots need no releasing. */
	if (batch->desc == NULL)
		batch->desc = CreateTupleDescCopy(RelationGetDescr(batch->base.target));
	slot = MakeSingleTupleTableSlot(batch->desc, &TTSOpsHeapTuple);
	MemoryContextSwitchTo(caller);
	return slot;
}

static bool
hold_row(TupleTableSlot *row, DestReceiver *self)
{
	BatchLoader *batch = (BatchLoader *) self;
	TupleTableSlot *slot;

	if (batch->slots[batch->rows] == NULL)
		batch->slots[batch->rows] = make_slot(batch);
	slot = ExecCopySlot(batch->slots[batch->rows++], row);
	batch->bytes += ExecFetchSlotHeapTuple(slot, false, NULL)->t_len;

	if (batch->rows == BATCH_ROWS || batch->bytes >= BATCH_BYTES)
		insert_batch(&batch->base);
	return true;
}

Datum
load_multi(PG_FUNCTION_ARGS)
{
	BatchLoader batch = {.base.pub.receiveSlot = hold_row, .base.flush = insert_batch};
	Datum		rows;

	batch.slot_memory = AllocSetContextCreate(CurrentMemoryContext, "load_multi slots",
											  ALLOCSET_DEFAULT_SIZES);
	batch.flush_memory = AllocSetContextCreate(batch.slot_memory, "load_multi flush",
											   ALLOCSET_DEFAULT_SIZES);
	rows = load_rows(fcinfo, &batch.base);
	MemoryContextDelete(batch.slot_memory);
	return rows;
}
