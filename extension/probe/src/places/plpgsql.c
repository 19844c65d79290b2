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

#include "plpgsql.h"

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
		place_describe_function(&places[id], func->fn_oid);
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

/*
 * PL/pgSQL calls no hook between the conditions of an IF or a CASE. So each ELSIF,
 * and each WHEN of a CASE without a test expression, is moved into a statement
 * of its own, an Arm, in the ELSE of the condition before it. The function does the
 * same as before. An Arm has the line number of the whole statement, so the context
 * of an error is the same too.
 *
 * An Arm is known by its stmtid, which is that of the function's outermost block.
 */
typedef struct Arm
{
	union
	{
		PLpgSQL_stmt any;
		PLpgSQL_stmt_if as_if;
		PLpgSQL_stmt_case as_case;
	}			stmt;
	uint64		key;			/* of its place */
	int			lineno;			/* of its ELSIF or WHEN */
} Arm;

/* Each Arm takes a frame of the C stack, so a statement with more conditions stays whole. */
#define MAX_ARMS 16

static inline bool
is_arm(PLpgSQL_execstate *estate, PLpgSQL_stmt *stmt)
{
	return stmt->stmtid == estate->func->action->stmtid;
}

static Arm *
new_arm(PLpgSQL_execstate *estate, PLpgSQL_stmt *before, Size size, int lineno)
{
	Arm		   *arm = palloc0(sizeof(Arm));

	memcpy(&arm->stmt, before, size);
	arm->stmt.any.stmtid = estate->func->action->stmtid;
	arm->key = (is_arm(estate, before) ? ((Arm *) before)->key : before->stmtid) + (UINT64CONST(1) << 32);
	arm->lineno = lineno;
	return arm;
}

/* Moves all the ELSIFs into one Arm, which is split in its turn when it first runs. */
static pg_noinline void
split_if(PLpgSQL_execstate *estate, PLpgSQL_stmt_if *stmt)
{
	MemoryContext outer = MemoryContextSwitchTo(estate->func->fn_cxt);
	PLpgSQL_if_elsif *first = linitial(stmt->elsif_list);
	Arm		   *arm = new_arm(estate, (PLpgSQL_stmt *) stmt, sizeof(*stmt), first->lineno);

	arm->stmt.as_if.cond = first->cond;
	arm->stmt.as_if.then_body = first->stmts;
	arm->stmt.as_if.elsif_list = list_copy_tail(stmt->elsif_list, 1);
	stmt->else_body = list_make1(arm);
	stmt->elsif_list = NIL;
	MemoryContextSwitchTo(outer);
}

/* Moves the WHENs after the first so many into one Arm. */
static pg_noinline void
split_case(PLpgSQL_execstate *estate, PLpgSQL_stmt_case *stmt, int kept)
{
	MemoryContext outer = MemoryContextSwitchTo(estate->func->fn_cxt);
	PLpgSQL_case_when *first = list_nth(stmt->case_when_list, kept);
	Arm		   *arm = new_arm(estate, (PLpgSQL_stmt *) stmt, sizeof(*stmt), first->lineno);

	arm->stmt.as_case.case_when_list = list_copy_tail(stmt->case_when_list, kept);
	stmt->else_stmts = list_make1(arm);
	stmt->have_else = true;
	stmt->case_when_list = list_truncate(stmt->case_when_list, kept);
	MemoryContextSwitchTo(outer);
}

static pg_noinline void
begin_arm(PLpgSQL_execstate *estate, const Arm *arm)
{
	const Call *call = call_of(estate);
	bool		is_new;
	PlaceId		id;

	if (call == NULL)
		return;
	id = place_find(call->function, PLACE_LINE, arm->key, &is_new);
	places[id].number = arm->lineno;
	places[id].calls += place_call;
	place_go(id);
}

/* This is used only if there is no other plugin, which might not expect the function to change. */
static void
begin_line_or_arm(PLpgSQL_execstate *estate, PLpgSQL_stmt *stmt)
{
	if (stmt->cmd_type == PLPGSQL_STMT_IF)
	{
		PLpgSQL_stmt_if *choice = (PLpgSQL_stmt_if *) stmt;

		if (choice->elsif_list != NIL && list_length(choice->elsif_list) <= MAX_ARMS)
			split_if(estate, choice);
	}
	else if (stmt->cmd_type == PLPGSQL_STMT_CASE)
	{
		PLpgSQL_stmt_case *choice = (PLpgSQL_stmt_case *) stmt;
		int			conditions = list_length(choice->case_when_list);
		int			kept = is_arm(estate, stmt) ? 1 : 0;

		if (choice->t_expr == NULL && conditions > kept && conditions <= MAX_ARMS)
			split_case(estate, choice, kept);
	}
	else
		return begin_line(estate, stmt);

	if (is_arm(estate, stmt))
		begin_arm(estate, (Arm *) stmt);
	else
		begin_line(estate, stmt);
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
		.stmt_beg = next == NULL ? begin_line_or_arm : through_stmt_beg,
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
