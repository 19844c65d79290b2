/*
 * statements.c
 *		Keeps the place right through the planner, the executor and utility
 *		statements, at any depth.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "commands/defrem.h"
#include "tcop/tcopprot.h"

#include "core/hooks.h"
#include "core/workers.h"
#include "places/places.h"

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
	if (text == NULL || (place_now() == utility.place && text == utility.text) ||
		(place_now() == ROOT_PLACE && IsParallelWorker()))
		return place_now();
	if (location < 0)
		return place_of_text(text, strlen(text), literal);

	/* A module may pass another text than it parsed. The client's may be too long to check. */
	if (text != debug_query_string && strnlen(text, location + length) < (Size) (location + length))
		return place_of_text(text, strlen(text), literal);
	return place_of_text(text + location, length > 0 ? length : strlen(text + location), literal);
}

pg_noinline PlaceId
place_of_query(QueryDesc *query)
{
	PlannedStmt *stmt = query->plannedstmt;

	return place_of_statement(query->sourceText, stmt->stmt_location, stmt->stmt_len, false);
}

static pg_noinline Mark
find_query(QueryDesc *query)
{
	PlaceId		id = place_of_query(query);

	*SHORTCUT(query) = NEW_SHORTCUT(query, id);
	return MARK_OF(id);
}

/* Goes to a query's place, and returns the one that it has left. */
static inline Mark
enter_query(QueryDesc *query)
{
	volatile Mark *mark = place_mark;
	Mark		outer = *mark;
	const Shortcut *shortcut = SHORTCUT(query);

	*mark = likely(shortcut->from == (uint64) query && shortcut->parent == outer) ? shortcut->to : find_query(query);
	return outer;
}

static PlaceId
count_phase(PlaceId statement, PlaceKind phase)
{
	bool		is_new;
	PlaceId		id = place_find(statement, phase, 0, &is_new);

	places[id].calls += place_call;
	return id;
}

static inline Mark
enter_and_count(Mark statement)
{
	volatile Mark *mark = place_mark;
	Mark		outer = *mark;

	if (statement != outer)
		places[PLACE_OF(statement)].calls += place_call;
	*mark = statement;
	return outer;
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
	PlaceId		outer = place_now();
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

#ifdef HAVE_START_RESULT
static bool
through_start(QueryDesc *query, int flags)
{
	Mark		outer;
	bool		plan_is_valid;

	if (NEEDS_MARK)
		return UNDER_MARK(through_start) (query, flags);
	outer = enter_and_count(find_query(query));
	plan_is_valid = next_start(query, flags);
	*place_mark = outer;
	return plan_is_valid;
}
#else
static void
through_start(QueryDesc *query, int flags)
{
	Mark		outer;

	if (NEEDS_MARK)
		return UNDER_MARK(through_start) (query, flags);
	outer = enter_and_count(find_query(query));
	next_start(query, flags);
	*place_mark = outer;
}
#endif

/* The nodes are hooked now, as a worker's are not ready when its executor starts. */
static pg_noinline void
through_first_run(RUN_PARAMS)
{
	Mark		outer;

	if (NEEDS_MARK)
		return UNDER_MARK(through_first_run) (RUN_ARGS);
	outer = enter_query(query);
	if (query->planstate != NULL && query->planstate->ExecProcNode == places_first_call)
		places_hook_plan(query->planstate);
	next_run(RUN_ARGS);
	*place_mark = outer;
}

/* A cursor may come here for each row. */
static void
through_run(RUN_PARAMS)
{
	volatile Mark *mark = place_mark;
	Mark		outer = *mark;
	const Shortcut *shortcut = SHORTCUT(query);

	if (unlikely(mark == &place_no_mark || shortcut->from != (uint64) query || shortcut->parent != outer ||
				 query->planstate == NULL || query->planstate->ExecProcNode == places_first_call))
		return through_first_run(RUN_ARGS);
	*mark = shortcut->to;
	next_run(RUN_ARGS);
	*mark = outer;
}

static void
through_finish(QueryDesc *query)
{
	Mark		outer;

	if (NEEDS_MARK)
		return UNDER_MARK(through_finish) (query);
	outer = enter_query(query);
	next_finish(query);
	*place_mark = outer;
}

static void
through_end(QueryDesc *query)
{
	Mark		outer;

	if (NEEDS_MARK)
		return UNDER_MARK(through_end) (query);
	if (place_call > 0 && query->estate != NULL && query->estate->es_jit != NULL)
		places_saw_jit = true;
	outer = enter_query(query);
	next_end(query);
	*place_mark = outer;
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
	Mark		outer;
	PlaceId		id;
	struct Utility outer_utility = utility;

	if (NEEDS_MARK)
		return UNDER_MARK(through_utility) (UTILITY_ARGS);
	id = place_of_statement(sql, stmt->stmt_location, stmt->stmt_len, is_do(stmt->utilityStmt));
	outer = enter_and_count(MARK_OF(id));
	if (is_do(stmt->utilityStmt))
		keep_block(id, (DoStmt *) stmt->utilityStmt);
	utility = (struct Utility) {id, sql};
	workers_launch_from(id);
	next_utility(UTILITY_ARGS);
	utility = outer_utility;
	workers_launch_from(PLACE_OF(outer));
	*place_mark = outer;
}

void
places_hook_statements(void)
{
	places_learn_first_call();
	CHAIN(post_parse_analyze_hook, next_analyze, through_analyze, NULL);
	CHAIN(planner_hook, next_planner, through_planner, standard_planner);
	CHAIN(ExecutorStart_hook, next_start, through_start, standard_ExecutorStart);
	CHAIN(ExecutorRun_hook, next_run, through_run, standard_ExecutorRun);
	CHAIN(ExecutorFinish_hook, next_finish, through_finish, standard_ExecutorFinish);
	CHAIN(ExecutorEnd_hook, next_end, through_end, standard_ExecutorEnd);
	CHAIN(ProcessUtility_hook, next_utility, through_utility, standard_ProcessUtility);
}
