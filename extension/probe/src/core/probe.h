/*
 * probe.h
 *		The core that all of splab_probe's instruments share. It knows none of them.
 */
#ifndef SPLAB_PROBE_H
#define SPLAB_PROBE_H

#include "access/tupdesc.h"
#include "fmgr.h"

#include "../../../src/internal.h"

/* probe.c */
extern INTERNAL void probe_require_superuser(void);
extern INTERNAL TupleDesc probe_result_columns(FunctionCallInfo fcinfo);
extern INTERNAL Datum probe_make_row(FunctionCallInfo fcinfo, Datum *values);
extern INTERNAL void *probe_map(Size size);
extern INTERNAL void probe_require_range(const char *name, int32 value, int32 least, int32 most);

/* sampling.c. Places, ticks and glances need the same support, and take the same periods. */
#if defined(__linux__) && defined(__LP64__) && \
	(defined(__x86_64__) || defined(__aarch64__))
#define SAMPLER_SUPPORTED 1
#endif
extern INTERNAL void sampling_check_period(int32 period_us);
extern INTERNAL void sampling_refuse(void);

/*
 * An instrument's interest in the end of each request. No hook marks that, but
 * the ReadyForQuery message does. Either function may be NULL. Both run while
 * the backend talks to its client, so they must not ereport.
 */
typedef struct RequestWatcher
{
	/* The request's work is done, and the client has not been told. */
	void		(*ending) (void);
	/* The reply has been sent. */
	void		(*ended) (void);

	struct RequestWatcher *next;	/* for requests.c */
} RequestWatcher;

/* requests.c. Watchers may come and go in any order. */
extern INTERNAL void probe_watch_requests(RequestWatcher *watcher);
extern INTERNAL void probe_unwatch_requests(RequestWatcher *watcher);

/* To the client, since the first watcher came. */
extern INTERNAL volatile uint64 probe_messages_sent;

#endif							/* SPLAB_PROBE_H */
