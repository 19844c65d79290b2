#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "flag.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(flag);
PG_FUNCTION_INFO_V1(preloaded);
PG_FUNCTION_INFO_V1(code_place);

PGDLLEXPORT void _PG_init(void);

static bool was_preloaded;

void
_PG_init(void)
{
	was_preloaded = process_shared_preload_libraries_in_progress;
}

Datum
flag(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(FROM_MAKEFILE + GENERATED);
}

Datum
preloaded(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(was_preloaded);
}

/* Where in a page the linker put this function. */
Datum
code_place(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32((uintptr_t) code_place % 4096);
}
