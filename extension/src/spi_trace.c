/*
 * spi_trace.c
 *	  The life of a row: the backend's memory contexts after each SPI call.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"

#include "instrument.h"
#include "query.h"

PG_FUNCTION_INFO_V1(spi_trace);

typedef struct Trace
{
	FunctionCallInfo fcinfo;
	bool		everything;		/* show contexts that were there before, too */
	MemoryContext scratch;		/* ours, so that looking changes nothing else */
	List	   *before;			/* the contexts that were there at the start */
} Trace;

/* Add a tree's contexts to a list. */
static List *
list_contexts(MemoryContext context, List *list)
{
	list = lappend(list, context);
	for (MemoryContext child = context->firstchild; child != NULL; child = child->nextchild)
		list = list_contexts(child, list);
	return list;
}

/* Is this context, or any below it, new since the start? */
static bool
holds_new(const Trace *trace, MemoryContext context)
{
	for (MemoryContext child = context->firstchild; child != NULL; child = child->nextchild)
	{
		if (holds_new(trace, child))
			return true;
	}
	return !list_member_ptr(trace->before, context);
}

static void
show_tree(const Trace *trace, const char *step, MemoryContext context, int depth)
{
	MemoryContextCounters counters = context_counters(context);
	Datum		values[] = {
		CStringGetTextDatum(step),
		CStringGetTextDatum(psprintf("%*s%s", 2 * depth, "", context->name)),
		Int64GetDatum(counters.totalspace),
		Int64GetDatum(counters.totalspace - counters.freespace),
	};
	bool		nulls[lengthof(values)] = {0};

	add_table_row(trace->fcinfo, values, nulls);
	for (MemoryContext child = context->firstchild; child != NULL; child = child->nextchild)
	{
		if (trace->everything || holds_new(trace, child))
			show_tree(trace, step, child, depth + 1);
	}
}

static void
show(const Trace *trace, const char *step)
{
	MemoryContext caller = MemoryContextSwitchTo(trace->scratch);

	show_tree(trace, step, TopMemoryContext, 0);
	MemoryContextSwitchTo(caller);
}

static void
trace_fetch(const Trace *trace, const char *query, int batch)
{
	SPIPlanPtr	plan;
	Portal		cursor;

	connect_spi();
	show(trace, "SPI_connect");
	plan = prepare_query(query, 0, NULL);
	show(trace, "SPI_prepare");
	cursor = SPI_cursor_open(NULL, plan, NULL, NULL, true);
	show(trace, "SPI_cursor_open");
	SPI_cursor_fetch(cursor, true, batch);
	show(trace, "SPI_cursor_fetch");
	SPI_freetuptable(SPI_tuptable);
	show(trace, "SPI_freetuptable");
	SPI_cursor_close(cursor);
	show(trace, "SPI_cursor_close");
	SPI_finish();
	show(trace, "SPI_finish");
}

Datum
spi_trace(PG_FUNCTION_ARGS)
{
	char	   *query = text_to_cstring(PG_GETARG_TEXT_PP(0));
	int			batch = PG_GETARG_INT32(1);
	Trace		trace = {.fcinfo = fcinfo, .everything = PG_GETARG_BOOL(2)};
	MemoryContext caller;

	require_positive("batch", batch);
	begin_table(fcinfo);

	/* Plan once unseen, so that filling the catalog caches is not in the trace. */
	connect_spi();
	SPI_cursor_close(open_cursor(query, true));
	SPI_finish();

	trace.scratch = AllocSetContextCreate(CurrentMemoryContext, "spi_trace",
										  ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(trace.scratch);
	trace.before = list_contexts(TopMemoryContext, NIL);
	MemoryContextSwitchTo(caller);

	trace_fetch(&trace, query, batch);

	MemoryContextDelete(trace.scratch);
	return (Datum) 0;
}
