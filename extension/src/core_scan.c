/*
 * core_scan.c
 *	  The norm through the scan API, a row at a time, with no executor.
 *
 * heap_getnext points into the shared buffer, so nothing is copied.  It tests
 * visibility and takes predicate locks; direct.c does the rest.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "direct.h"

PG_FUNCTION_INFO_V1(core_norm);

static void
read_rows(Relation heap, AttrNumber attnum, Norm *norm)
{
	TableScanDesc scan = table_beginscan(heap, GetActiveSnapshot(), 0, NULL, 0);
	HeapTuple	tuple;

	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		bool		isnull;
		Datum		x = heap_getattr(tuple, attnum, RelationGetDescr(heap), &isnull);

		if (!isnull)
			norm_add(norm, DatumGetFloat8(x));
		CHECK_FOR_INTERRUPTS();
	}
	table_endscan(scan);
}

Datum
core_norm(PG_FUNCTION_ARGS)
{
	return direct_norm(fcinfo, read_rows);
}
