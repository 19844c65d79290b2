/*
 * column.h
 *	  From (regclass, name) arguments to a float8 column.
 */
#ifndef SPI_TEST_COLUMN_H
#define SPI_TEST_COLUMN_H

#include "access/attnum.h"
#include "utils/rel.h"

#include "internal.h"

extern INTERNAL Relation open_relation(Oid relid, LOCKMODE lockmode);
extern INTERNAL AttrNumber float8_column(Relation rel, const char *column);
extern INTERNAL char *column_query(Oid relid, const char *column);
extern INTERNAL void require_float8_result(TupleDesc desc);

#endif							/* SPI_TEST_COLUMN_H */
