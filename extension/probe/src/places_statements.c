/*
 * places_statements.c
 *		Keeps the place right through the planner, the executor and utility
 *		statements, at any depth.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "commands/defrem.h"
#include "tcop/tcopprot.h"

#include "hooks.h"
#include "places.h"
#include "workers.h"

bool		places_saw_jit;

static post_parse_analyze_hook_type next_analyze;
static planner_hook_type next_planner;
static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ExecutorEnd_hook_type next_end;
static ProcessUtility_hook_type next_utility;

/* The innermost utility statement. Its text is only compared, and may be gone. */
static struct Utility
{
	PlaceId		place;
	const char *text;
}			utility;

/*
 * location and length are as in a Query. The query of a CREATE TABLE AS or the
 * like is part of that statement, and a worker's is part of its leader's: they
 * have the present place.
 */
static pg_noinline PlaceId
place_of_statement(const char *text, int location, int length, bool literal)
{
	if (text == NULL || (place_now == utility.place && text == utility.text) ||
		(place_now == ROOT_PLACE && IsParallelWorker()))
		return place_now;
	if (location < 0)
		return place_of_text(text, strlen(text), literal);

	/* A module may pass another text than it parsed. The client's may be too long to check. */
	if (text != debug_query_string && strnlen(text, location + length) < (Size) (location + length))
		return place_of_text(text, strlen(text), literal);
	return place_of_text(text + location, length > 0 ? length : strlen(text + location), literal);
}

static inline PlaceId
place_of_query(QueryDesc *query)
{
	Shortcut   *shortcut = SHORTCUT(query);

	if (!LEADS(shortcut, query))
	{
		PlannedStmt *stmt = query->plannedstmt;
		PlaceId		id = place_of_statement(query->sourceText, stmt->stmt_location, stmt->stmt_len, false);

		*shortcut = (Shortcut) {(uint64) query, place_now, id};
	}
	return shortcut->to;
}

static PlaceId
count_phase(PlaceId statement, PlaceKind phase)
{
	bool		is_new;
	PlaceId		id = place_find(statement, phase, 0, &is_new);

	places[id].calls += place_call;
	return id;
}

static void
enter_statement(PlaceId id)
{
	if (id != place_now)
		places[id].calls += place_call;
	place_go(id);
}

static bool
is_do(Node *utility_statement)
{
	return utility_statement != NULL && IsA(utility_statement, DoStmt);
}

static void
through_analyze(ANALYZE_PARAMS)
{
	count_phase(place_of_statement(pstate->p_sourcetext, query->stmt_location, query->stmt_len,
								   is_do(query->utilityStmt)), PLACE_PARSING);
	if (next_analyze != NULL)
		next_analyze(ANALYZE_ARGS);
}

static PlannedStmt *
through_planner(PLANNER_PARAMS)
{
	PlaceId		outer = place_now;
	PlannedStmt *plan;
#if !defined(HAVE_PLANNER_SQL) && !defined(HAVE_PLANNER_EXPLAIN_STATE)
	const char *sql = NULL;
#endif

	if (NEEDS_MARK)
		return UNDER_MARK(through_planner) (PLANNER_ARGS);
	place_go(count_phase(place_of_statement(sql, query->stmt_location, query->stmt_len, false), PLACE_PLANNING));
	plan = next_planner(PLANNER_ARGS);
	place_go(outer);
	return plan;
}

static void
enter_query(QueryDesc *query)
{
	SHORTCUT(query)->from = 0;
	enter_statement(place_of_query(query));
}

#ifdef HAVE_START_RESULT
static bool
through_start(QueryDesc *query, int flags)
{
	PlaceId		outer = place_now;
	bool		plan_is_valid;

	if (NEEDS_MARK)
		return UNDER_MARK(through_start) (query, flags);
	enter_query(query);
	plan_is_valid = next_start(query, flags);
	place_go(outer);
	return plan_is_valid;
}
#else
static void
through_start(QueryDesc *query, int flags)
{
	PlaceId		outer = place_now;

	if (NEEDS_MARK)
		return UNDER_MARK(through_start) (query, flags);
	enter_query(query);
	next_start(query, flags);
	place_go(outer);
}
#endif

/* A worker's nodes are not ready to be hooked when its executor starts. */
static void
through_run(RUN_PARAMS)
{
	PlaceId		outer = place_now;

	if (NEEDS_MARK)
		return UNDER_MARK(through_run) (RUN_ARGS);
	place_go(place_of_query(query));
	places_hook_plan(query->planstate);
	next_run(RUN_ARGS);
	place_go(outer);
}

static void
through_finish(QueryDesc *query)
{
	PlaceId		outer = place_now;

	if (NEEDS_MARK)
		return UNDER_MARK(through_finish) (query);
	place_go(place_of_query(query));
	next_finish(query);
	place_go(outer);
}

static void
through_end(QueryDesc *query)
{
	PlaceId		outer = place_now;

	if (NEEDS_MARK)
		return UNDER_MARK(through_end) (query);
	if (place_call > 0 && query->estate != NULL && query->estate->es_jit != NULL)
		places_saw_jit = true;
	place_go(place_of_query(query));
	next_end(query);
	place_go(outer);
}

/* A block has no row in pg_proc to give its lines their text. */
static pg_noinline void
keep_block(PlaceId id, DoStmt *block)
{
	ListCell   *cell;

	foreach(cell, block->args)
	{
		DefElem    *option = lfirst(cell);

		if (places[id].source == NULL && id != SPARE_PLACE && strcmp(option->defname, "as") == 0)
			places[id].source = place_text(defGetString(option), strlen(defGetString(option)));
	}
}

static void
through_utility(UTILITY_PARAMS)
{
	PlaceId		outer = place_now;
	struct Utility outer_utility = utility;

	if (NEEDS_MARK)
		return UNDER_MARK(through_utility) (UTILITY_ARGS);
	enter_statement(place_of_statement(sql, stmt->stmt_location, stmt->stmt_len, is_do(stmt->utilityStmt)));
	if (is_do(stmt->utilityStmt))
		keep_block(place_now, (DoStmt *) stmt->utilityStmt);
	utility = (struct Utility) {place_now, sql};
	workers_launch_from(place_now);
	next_utility(UTILITY_ARGS);
	utility = outer_utility;
	workers_launch_from(outer);
	place_go(outer);
}

void
places_hook_statements(void)
{
	CHAIN(post_parse_analyze_hook, next_analyze, through_analyze, NULL);
	CHAIN(planner_hook, next_planner, through_planner, standard_planner);
	CHAIN(ExecutorStart_hook, next_start, through_start, standard_ExecutorStart);
	CHAIN(ExecutorRun_hook, next_run, through_run, standard_ExecutorRun);
	CHAIN(ExecutorFinish_hook, next_finish, through_finish, standard_ExecutorFinish);
	CHAIN(ExecutorEnd_hook, next_end, through_end, standard_ExecutorEnd);
	CHAIN(ProcessUtility_hook, next_utility, through_utility, standard_ProcessUtility);
}
