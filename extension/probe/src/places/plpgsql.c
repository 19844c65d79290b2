/*
 * plpgsql.c
 *		Keeps the place right from line to line, as PL/pgSQL's plugin.
 *
 * There is room for only one plugin. One that was there first is called from
 * here, and estate->plugin_info stays its own.
 */
#include "postgres.h"

#include "have.h"
#include "places/places.h"

#ifdef HAVE_PLPGSQL_H

#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "plpgsql.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

/* Deeper calls count as part of the last line that has room. */
#define MAX_CALLS 4096

/* What a statement needs at each run. It is all zeroes until the first. */
typedef struct Line
{
	Mark		mark;
	Mark		enclosing;		/* the line that it is nested in, or the function */
	int64	   *calls;
} Line;

typedef struct Call
{
	uintptr_t	estate;			/* its address, which is on the C stack */
	Line	   *lines;
	PlaceId		function;
	PlaceId		outer;
} Call;

static Call calls[MAX_CALLS] = {{UINTPTR_MAX}};
static Call *innermost = calls;

static PLpgSQL_plugin **slot;
static PLpgSQL_plugin plugin;
static PLpgSQL_plugin *next;

/* The stack grows down, so calls below this one are those that an error ended. */
static inline Call *
call_of(PLpgSQL_execstate *estate)
{
	while (unlikely(innermost->estate < (uintptr_t) estate))
		innermost--;
	return likely(innermost->estate == (uintptr_t) estate) ? innermost : NULL;
}

static void
describe_function(Place *place, Oid function)
{
	HeapTuple	row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const char *name;
	char	   *source;
	bool		is_null;

	if (!HeapTupleIsValid(row))
		return;
	name = NameStr(((Form_pg_proc) GETSTRUCT(row))->proname);
	source = TextDatumGetCString(SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosrc, &is_null));
	place->name = place_text(name, strlen(name));
	place->source = place_text(source, strlen(source));
	pfree(source);
	ReleaseSysCache(row);
}

/* A function that is replaced gets another place. A DO block is known by its statement's. */
static uint64
key_of(PLpgSQL_function *func)
{
#ifdef HAVE_CACHED_FUNCTION
	TransactionId version = func->cfunc.fn_xmin;
#else
	TransactionId version = func->fn_xmin;
#endif
	uint64		key = OidIsValid(func->fn_oid) ? (uint64) func->fn_oid << 32 | version : places[place_now()].key;

	/* Its lines are in an array of that size. */
	return place_hash(place_hash(0, key), func->nstatements);
}

static pg_noinline void
enter_function(PLpgSQL_execstate *estate, PLpgSQL_function *func)
{
	PlaceId		outer = place_now();
	bool		is_new;
	PlaceId		id = place_of_function(key_of(func), &is_new);

	if (is_new)
		places[id].lines = place_alloc((func->nstatements + 1) * sizeof(Line));
	if (is_new && OidIsValid(func->fn_oid))
		describe_function(&places[id], func->fn_oid);
	else if (is_new)
		places[id].source = places[outer].source;
	places[id].calls += place_call;

	if (call_of(estate) != NULL)
		innermost--;
	if (innermost == &calls[MAX_CALLS - 1] || places[id].lines == NULL)
		return;
	*++innermost = (Call) {(uintptr_t) estate, places[id].lines, id, outer};
	place_go(id);
}

static void
through_func_setup(PLpgSQL_execstate *estate, PLpgSQL_function *func)
{
	/* PL/pgSQL has just put its own functions in the rest of the plugin. */
	const Size	theirs = offsetof(PLpgSQL_plugin, error_callback);

	memcpy((char *) next + theirs, (char *) &plugin + theirs, sizeof(plugin) - theirs);
	if (next->func_setup != NULL)
		next->func_setup(estate, func);
}

static void
through_func_beg(PLpgSQL_execstate *estate, PLpgSQL_function *func)
{
	enter_function(estate, func);
	if (next != NULL && next->func_beg != NULL)
		next->func_beg(estate, func);
}

static void
through_func_end(PLpgSQL_execstate *estate, PLpgSQL_function *func)
{
	if (call_of(estate) != NULL)
	{
		place_go(innermost->outer);
		innermost--;
	}
	if (next != NULL && next->func_end != NULL)
		next->func_end(estate, func);
}

/* For a statement's first run, and the first after an error. */
static pg_noinline void
begin_slowly(PLpgSQL_execstate *estate, PLpgSQL_stmt *stmt)
{
	const Call *call = call_of(estate);
	PlaceId		from = place_now();
	Line	   *line;

	if (call == NULL)
		return;
	line = &call->lines[stmt->stmtid];
	if (line->mark == NULL)
	{
		bool		is_new;
		PlaceId		id = place_find(call->function, PLACE_LINE, stmt->stmtid, &is_new);

		places[id].number = stmt->lineno;
		line->mark = MARK_OF(id);
		line->enclosing = MARK_OF(places[from].parent == call->function ? from : call->function);
		line->calls = &places[id].calls;
	}
	*line->calls += place_call;
	*place_mark = line->mark;
}

static void
begin_line(PLpgSQL_execstate *estate, PLpgSQL_stmt *stmt)
{
	const Line *line;

	if (unlikely(innermost->estate != (uintptr_t) estate))
		return begin_slowly(estate, stmt);
	line = &innermost->lines[stmt->stmtid];
	if (unlikely(line->mark == NULL))
		return begin_slowly(estate, stmt);
	*line->calls += place_call;
	*place_mark = line->mark;
}

static void
end_line(PLpgSQL_execstate *estate, PLpgSQL_stmt *stmt)
{
	const Call *call = call_of(estate);

	if (likely(call != NULL && call->lines[stmt->stmtid].enclosing != NULL))
		*place_mark = call->lines[stmt->stmtid].enclosing;
}

static void
through_stmt_beg(PLpgSQL_execstate *estate, PLpgSQL_stmt *stmt)
{
	begin_line(estate, stmt);
	if (next->stmt_beg != NULL)
		next->stmt_beg(estate, stmt);
}

static void
through_stmt_end(PLpgSQL_execstate *estate, PLpgSQL_stmt *stmt)
{
	end_line(estate, stmt);
	if (next->stmt_end != NULL)
		next->stmt_end(estate, stmt);
}

void
places_hook_plpgsql(void)
{
	slot = (PLpgSQL_plugin **) find_rendezvous_variable("PLpgSQL_plugin");
	next = *slot;
	plugin = (PLpgSQL_plugin)
	{
		.func_setup = next == NULL ? NULL : through_func_setup,
		.func_beg = through_func_beg,
		.func_end = through_func_end,
		.stmt_beg = next == NULL ? begin_line : through_stmt_beg,
		.stmt_end = next == NULL ? end_line : through_stmt_end,
	};
	*slot = &plugin;
}

/* To take the slot back could make a loop, as a newcomer may be calling this plugin. */
const char *
places_why_no_lines(void)
{
	return *slot == &plugin ? "" : "another PL/pgSQL plugin was loaded during the recording";
}

#else							/* !HAVE_PLPGSQL_H */

void
places_hook_plpgsql(void)
{
}

const char *
places_why_no_lines(void)
{
	return "the probe does not build against this server's plpgsql.h";
}

#endif							/* HAVE_PLPGSQL_H */
