/*
 * count.h
 *		What the meters behind count_start() and count_stop() share.
 */
#ifndef SPLAB_COUNT_H
#define SPLAB_COUNT_H

#include "fmgr.h"

#include "core/orders.h"

/*
 * A meter is a set of counters that can run together without disturbing each
 * other. One runs at a time. A meter that cannot work here raises no error: it
 * gives the reason when asked to report.
 */
typedef struct Meter
{
	const char *name;
	void		(*start) (void);
	/* Runs while the backend talks to its client, so it must not ereport. */
	void		(*read) (Reading *now);
	void		(*stop) (void);
	/* Called after stop, to say what happened between two readings. */
	void		(*report) (const Reading *before, const Reading *after);

	/* These are for a parallel worker, and may be NULL. */
	bool		(*failed) (void);
	bool		(*is_leaders_only) (int slot);
} Meter;

extern INTERNAL const Meter work_meter;
extern INTERNAL const Meter cpu_meter;
extern INTERNAL const Meter memory_meter;
extern INTERNAL const Meter syscall_meter;
extern INTERNAL const Meter peak_meter;
extern INTERNAL const Meter holders_meter;

/* count.c. A parallel worker runs the meter that its leader has ordered, until it exits. */
extern INTERNAL void count_for_leader(Orders *orders);

/* rows.c. For use by report: each adds one row to the result of count_stop(). */
extern INTERNAL void count_emit(const char *name, int64 value);
extern INTERNAL void count_emit_missing(const char *name, const char *reason);
extern INTERNAL void count_emit_warning(const char *warning);

/* For any function that returns a set of rows. */
extern INTERNAL void count_begin_rows(FunctionCallInfo fcinfo);
extern INTERNAL void count_put_row(Datum *values, bool *nulls);

/* Totals since the hooks were installed; see hooks.c. */
typedef struct HookTotals
{
	int64		parsed;
	int64		planned;
	int64		executor_starts;
	int64		executor_runs;
	int64		transactions;
	int64		subtransactions;
	int64		planning_ns;
	int64		execution_ns;
} HookTotals;

extern INTERNAL HookTotals hook_totals;

extern INTERNAL void count_install_hooks(void);

#endif							/* SPLAB_COUNT_H */
