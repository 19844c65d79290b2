/*
 * load.h
 *	  What the two ways of loading a table have in common.
 */
#ifndef SPI_TEST_LOAD_H
#define SPI_TEST_LOAD_H

#include "access/heapam.h"
#include "access/tableam.h"
#include "fmgr.h"
#include "tcop/dest.h"

#include "internal.h"

/* The option that CREATE TABLE AS passes: append, without looking for room. */
#define LOAD_OPTIONS TABLE_INSERT_SKIP_FSM

/*
 * A DestReceiver that writes to a table.  The caller of load_rows sets
 * pub.receiveSlot and, if it holds rows back, flush.  The rest is set for it.
 */
typedef struct Loader
{
	DestReceiver pub;
	void		(*flush) (struct Loader *self);
	Relation	target;
	CommandId	command;
	BulkInsertState bulk;
} Loader;

extern INTERNAL Datum load_rows(FunctionCallInfo fcinfo, Loader *loader);

#endif							/* SPI_TEST_LOAD_H */
