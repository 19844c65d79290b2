/*
 * features.c
 *		Tests of the server's headers, as in ../../config/features.c.
 */
#include "postgres.h"

#define SAME_TYPE(a, b) int test[__builtin_types_compatible_p(a, b) ? 1 : -1]

/* 13 */
#ifdef HAVE_WAL_USAGE
#include "executor/instrument.h"
int			test = sizeof(pgWalUsage);
#endif

/* 13 */
#ifdef HAVE_QUERY_COMPLETION
#include "tcop/utility.h"
int			test = sizeof(QueryCompletion);
#endif

/* From 13 until 19. */
#ifdef HAVE_PLANNER_SQL
#include "optimizer/planner.h"
int			test = sizeof(planner_hook(NULL, NULL, 0, NULL));
#endif

/* 19 */
#ifdef HAVE_PLANNER_EXPLAIN_STATE
#include "optimizer/planner.h"
int			test = sizeof(planner_hook(NULL, NULL, 0, NULL, NULL));
#endif

/* From 14 until 19. */
#ifdef HAVE_ANALYZE_JUMBLE
#include "parser/analyze.h"
SAME_TYPE(post_parse_analyze_hook_type, void (*) (ParseState *, Query *, JumbleState *));
#endif

/* 19 */
#ifdef HAVE_ANALYZE_CONST_JUMBLE
#include "parser/analyze.h"
SAME_TYPE(post_parse_analyze_hook_type, void (*) (ParseState *, Query *, const JumbleState *));
#endif

/* 14 */
#ifdef HAVE_UTILITY_READ_ONLY
#include "tcop/utility.h"
int			test = sizeof((ProcessUtility_hook(NULL, NULL, false, 0, NULL, NULL, NULL, NULL), 0));
#endif

/* Until 18. */
#ifdef HAVE_RUN_ONCE
#include "executor/executor.h"
int			test = sizeof((ExecutorRun_hook(NULL, 0, 0, false), 0));
#endif

/* For three months of 18. */
#ifdef HAVE_START_RESULT
#include "executor/executor.h"
SAME_TYPE(ExecutorStart_hook_type, bool (*) (QueryDesc *, int));
#endif

/* Until 19. */
#ifdef HAVE_BUFFER_FREE_LIST
#include "storage/buf_internals.h"
int			test = sizeof(&StrategyFreeBuffer);
#endif

/* Until 16. */
#ifdef HAVE_TAG_RNODE
#include "storage/buf_internals.h"
int			test = offsetof(BufferTag, rnode);
#endif

/* For seven weeks of 16. */
#ifdef HAVE_TAG_RLOCATOR
#include "storage/buf_internals.h"
int			test = offsetof(BufferTag, rlocator);
#endif

/* Until 19. */
#ifdef HAVE_UNLOCK_WITH_STATE
#include "storage/buf_internals.h"
void		test(BufferDesc *buffer);
void
test(BufferDesc *buffer)
{
	UnlockBufHdr(buffer, 0);
}
#endif

/* 16 */
#ifdef HAVE_VARATT_H
#include "varatt.h"
#endif

/* 14 */
#ifdef HAVE_STATS_TO_STDERR
#include "utils/memutils.h"
int			test = sizeof((TopMemoryContext->methods->stats(NULL, NULL, NULL, NULL, false), 0));
#endif

/* 17 */
#ifdef HAVE_ALLOC_FLAGS
#include "utils/memutils.h"
int			test = sizeof(TopMemoryContext->methods->alloc(NULL, 0, 0));
#endif

/* Until 16. */
#ifdef HAVE_REALLOC_CONTEXT
#include "utils/memutils.h"
SAME_TYPE(__typeof__(TopMemoryContext->methods->realloc), void *(*) (MemoryContext, void *, Size));
#endif

/* 15 */
#ifdef HAVE_GENERATION_SIZES
#include "utils/memutils.h"
int			test = sizeof(GenerationContextCreate(NULL, NULL, 0, 0, 0));
#endif

/* 17 */
#ifdef HAVE_BUMP_CONTEXT
#include "utils/memutils.h"
int			test = sizeof(&BumpContextCreate);
#endif

/* 13 */
#ifdef HAVE_INCREMENTAL_SORT
#include "nodes/nodes.h"
int			test = T_IncrementalSortState;
#endif

/* 14 */
#ifdef HAVE_TID_RANGE_SCAN
#include "nodes/nodes.h"
int			test = T_TidRangeScanState;
#endif

/* 14 */
#ifdef HAVE_MEMOIZE
#include "nodes/nodes.h"
int			test = T_MemoizeState;
#endif

/* 13 */
#ifdef HAVE_DEPARSE_PLAN
#include "utils/ruleutils.h"
int			test = sizeof(&set_deparse_context_plan);
#endif

/* 19 */
#ifdef HAVE_NODE_INSTRUMENTATION
#include "executor/instrument.h"
int			test = offsetof(NodeInstrumentation, instr);
#endif

/* 18 */
#ifdef HAVE_CACHED_FUNCTION
#include "plpgsql.h"
int			test = offsetof(PLpgSQL_function, cfunc);
#endif

/* 14 */
#ifdef HAVE_WAIT_EVENT_H
#include "utils/wait_event.h"
#endif

/* Unless a patch has broken it. The rest of the probe does without. */
#ifdef HAVE_PLPGSQL_H
#include "plpgsql.h"
int			test = offsetof(PLpgSQL_function, nstatements) + offsetof(PLpgSQL_stmt, stmtid) +
offsetof(PLpgSQL_plugin, error_callback);
#endif
