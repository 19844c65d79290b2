/*
 * hooks.c
 *		Counts passes through the parser, the planner and the executor, and
 *		splits time between planning and execution.
 *
 * The clock is read only when the phase changes. A function that runs the
 * executor a million times stays in one phase, so timing it costs nothing per
 * row.
 */
#include "postgres.h"

#include <time.h>

#include "access/xact.h"

#include "core/hooks.h"
#include "count/count.h"

HookTotals	hook_totals;

typedef enum Phase
{
	PHASE_NEITHER,
	PHASE_PLANNING,

	/*
	 * EXECUTE, up to the start of the executor. EXPLAIN calls this planning
	 * even when it only locks the tables of a cached plan, and so do we.
	 */
	PHASE_FINDING_PLAN,
	PHASE_EXECUTING
} Phase;

static Phase phase = PHASE_NEITHER;
static int64 phase_began;		/* ns */

static post_parse_analyze_hook_type next_analyze;
static planner_hook_type next_planner;
static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ExecutorEnd_hook_type next_end;
static ProcessUtility_hook_type next_utility;

static void
enter_phase(Phase next)
{
	struct timespec clock;
	int64		now;

	clock_gettime(CLOCK_MONOTONIC, &clock);
	now = (int64) clock.tv_sec * 1000000000 + clock.tv_nsec;
	if (phase == PHASE_EXECUTING)
		hook_totals.execution_ns += now - phase_began;
	else if (phase != PHASE_NEITHER)
		hook_totals.planning_ns += now - phase_began;
	phase = next;
	phase_began = now;
}

/* Makes a call in another phase. PL/pgSQL may catch an error and carry on. */
#define IN_PHASE(inner, call) \
	do { \
		Phase		outer = phase; \
		enter_phase(inner); \
		PG_TRY(); \
		{ \
			call; \
		} \
		PG_CATCH(); \
		{ \
			enter_phase(outer); \
			PG_RE_THROW(); \
		} \
		PG_END_TRY(); \
		enter_phase(outer); \
	} while (0)

/* A query that the planner runs, to fold a constant, is part of planning. */
#define EXECUTING(call) \
	do { \
		if (phase != PHASE_NEITHER) \
			call; \
		else \
			IN_PHASE(PHASE_EXECUTING, call); \
	} while (0)

static void
on_analyze(ANALYZE_PARAMS)
{
	hook_totals.parsed++;
	if (next_analyze != NULL)
		next_analyze(ANALYZE_ARGS);
}

static PlannedStmt *
on_planner(PLANNER_PARAMS)
{
	PlannedStmt *volatile plan = NULL;

	hook_totals.planned++;
	IN_PHASE(PHASE_PLANNING, plan = next_planner(PLANNER_ARGS));
	return plan;
}

static void
note_start(void)
{
	hook_totals.executor_starts++;
	if (phase == PHASE_FINDING_PLAN)
		enter_phase(PHASE_EXECUTING);
}

#ifdef HAVE_START_RESULT
static bool
on_start(QueryDesc *query, int flags)
{
	volatile bool plan_is_valid = false;

	note_start();
	EXECUTING(plan_is_valid = next_start(query, flags));
	return plan_is_valid;
}
#else
static void
on_start(QueryDesc *query, int flags)
{
	note_start();
	EXECUTING(next_start(query, flags));
}
#endif

static void
on_run(RUN_PARAMS)
{
	hook_totals.executor_runs++;
	EXECUTING(next_run(RUN_ARGS));
}

static void
on_finish(QueryDesc *query)
{
	EXECUTING(next_finish(query));
}

static void
on_end(QueryDesc *query)
{
	EXECUTING(next_end(query));
}

static void
on_utility(UTILITY_PARAMS)
{
	if (IsA(stmt->utilityStmt, ExecuteStmt) && phase != PHASE_PLANNING)
		IN_PHASE(PHASE_FINDING_PLAN, next_utility(UTILITY_ARGS));
	else
		EXECUTING(next_utility(UTILITY_ARGS));
}

static void
on_transaction(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT ||
		event == XACT_EVENT_PREPARE)
		hook_totals.transactions++;
}

static void
on_subtransaction(SubXactEvent event, SubTransactionId self,
				  SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_START_SUB)
		hook_totals.subtransactions++;
}

void
count_install_hooks(void)
{
	if (next_planner != NULL)
		return;

	RegisterXactCallback(on_transaction, NULL);
	RegisterSubXactCallback(on_subtransaction, NULL);
	CHAIN(post_parse_analyze_hook, next_analyze, on_analyze, NULL);
	CHAIN(planner_hook, next_planner, on_planner, standard_planner);
	CHAIN(ExecutorStart_hook, next_start, on_start, standard_ExecutorStart);
	CHAIN(ExecutorRun_hook, next_run, on_run, standard_ExecutorRun);
	CHAIN(ExecutorFinish_hook, next_finish, on_finish, standard_ExecutorFinish);
	CHAIN(ExecutorEnd_hook, next_end, on_end, standard_ExecutorEnd);
	CHAIN(ProcessUtility_hook, next_utility, on_utility, standard_ProcessUtility);
}
