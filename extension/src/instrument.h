/*
 * instrument.h
 *	  Helpers for the functions that report on memory.
 */
#ifndef SPI_TEST_INSTRUMENT_H
#define SPI_TEST_INSTRUMENT_H

#include "fmgr.h"
#include "nodes/memnodes.h"

#include "internal.h"

extern INTERNAL MemoryContextCounters context_counters(MemoryContext context);
extern INTERNAL void begin_table(FunctionCallInfo fcinfo);
extern INTERNAL void add_table_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls);

#endif							/* SPI_TEST_INSTRUMENT_H */
