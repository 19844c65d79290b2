/*
 * hooks.h
 *		The parameters of the server's hooks, which differ between versions.
 *
 * A hook stays for the life of the backend, since another module may have
 * chained onto it.
 */
#ifndef SPLAB_HOOKS_H
#define SPLAB_HOOKS_H

#include "executor/executor.h"
#include "optimizer/planner.h"
#include "parser/analyze.h"
#include "tcop/utility.h"

#include "have.h"

#if defined(HAVE_ANALYZE_CONST_JUMBLE)
#define ANALYZE_PARAMS ParseState *pstate, Query *query, const JumbleState *jstate
#define ANALYZE_ARGS pstate, query, jstate
#elif defined(HAVE_ANALYZE_JUMBLE)
#define ANALYZE_PARAMS ParseState *pstate, Query *query, JumbleState *jstate
#define ANALYZE_ARGS pstate, query, jstate
#else
#define ANALYZE_PARAMS ParseState *pstate, Query *query
#define ANALYZE_ARGS pstate, query
#endif

#if defined(HAVE_PLANNER_EXPLAIN_STATE)
#define PLANNER_PARAMS Query *query, const char *sql, int options, ParamListInfo params, ExplainState *explain
#define PLANNER_ARGS query, sql, options, params, explain
#elif defined(HAVE_PLANNER_SQL)
#define PLANNER_PARAMS Query *query, const char *sql, int options, ParamListInfo params
#define PLANNER_ARGS query, sql, options, params
#else
#define PLANNER_PARAMS Query *query, int options, ParamListInfo params
#define PLANNER_ARGS query, options, params
#endif

#ifdef HAVE_RUN_ONCE
#define RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define RUN_ARGS query, direction, count, once
#else
#define RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count
#define RUN_ARGS query, direction, count
#endif

#ifdef HAVE_UTILITY_READ_ONLY
#define UTILITY_HEAD_PARAMS PlannedStmt *stmt, const char *sql, bool read_only
#define UTILITY_HEAD_ARGS stmt, sql, read_only
#else
#define UTILITY_HEAD_PARAMS PlannedStmt *stmt, const char *sql
#define UTILITY_HEAD_ARGS stmt, sql
#endif

#ifdef HAVE_QUERY_COMPLETION
typedef QueryCompletion Completion;
#else
typedef char Completion;
#endif

#define UTILITY_PARAMS UTILITY_HEAD_PARAMS, ProcessUtilityContext context, \
	ParamListInfo params, QueryEnvironment *env, DestReceiver *dest, Completion *completion
#define UTILITY_ARGS UTILITY_HEAD_ARGS, context, params, env, dest, completion

/*
 * A patch may change a hook in a way that no test in features.c foresees. To
 * call it with the wrong arguments would be worse than not to build.
 */
#pragma GCC diagnostic error "-Wincompatible-pointer-types"

#define CHAIN(hook, next, ours, standard) \
	((next) = (hook) != NULL ? (hook) : (standard), (hook) = (ours))

#endif							/* SPLAB_HOOKS_H */
