/*
 * spi_test.c
 *	  The module's magic block.  Each SQL function has a file of its own.
 */
#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;
