/*
 * direct.h
 *	  What a scan that bypasses the executor must do for itself.
 */
#ifndef SPI_TEST_DIRECT_H
#define SPI_TEST_DIRECT_H

#include "utils/rel.h"

#include "internal.h"

#include "norm.h"

/* Adds a column of one locked heap to the norm, as the active snapshot sees it. */
typedef void (*HeapReader) (Relation heap, AttrNumber attnum, Norm *norm);

extern INTERNAL Datum direct_norm(FunctionCallInfo fcinfo, HeapReader read_heap);

#endif							/* SPI_TEST_DIRECT_H */
