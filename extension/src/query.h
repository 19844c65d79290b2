/*
 * query.h
 *	  SPI calls whose error codes are turned into errors.
 */
#ifndef SPI_TEST_QUERY_H
#define SPI_TEST_QUERY_H

#include "executor/spi.h"

#include "internal.h"

extern INTERNAL void connect_spi(void);
extern INTERNAL SPIPlanPtr prepare_query(const char *query, int nargs, Oid *argtypes);
extern INTERNAL Portal open_cursor(const char *query, bool read_only);
extern INTERNAL void require_positive(const char *argument, int value);
extern INTERNAL void receiver_noop(DestReceiver *self);

#endif							/* SPI_TEST_QUERY_H */
