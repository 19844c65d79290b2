/*
 * sampler.h
 *		What the parts of the self sampler share.
 *
 * sampler.c has the SQL functions, tick.c the timer and its signal
 * handler, unwind.c the stack walk, and life.c what a process
 * needs that nobody can call those functions in.
 */
#ifndef SPLAB_SAMPLER_H
#define SPLAB_SAMPLER_H

#include "lib/stringinfo.h"

#include "core/probe.h"

#ifdef SAMPLER_SUPPORTED

#include <signal.h>
#include <ucontext.h>

/* A deeper stack loses its outermost frames. */
#define SAMPLER_MAX_DEPTH 1024

/*
 * One firing of the timer. The clocks and counts cover the time since the
 * tick before, less the sampler's own work.
 */
typedef struct Tick
{
	int64		cpu_ns;
	int64		off_cpu_ns;
	int64		queued_ns;		/* the part of that without a free CPU, or 0 */
	int64		overhead_ns;	/* what the tick before cost the backend */
	int32		periods;		/* more than 1 if the signal came late */
	int32		sleeps;			/* times that the backend gave up the CPU */
	uint32		place;			/* see places/places.h */
	uint32		wait;			/* the wait event, or 0 */
	int32		depth;
	bool		in_kernel;		/* came during a system call or page fault */
	uint64		stack[FLEXIBLE_ARRAY_MEMBER];	/* leaf first */
} Tick;

#define TickSize(depth) (offsetof(Tick, stack) + (depth) * sizeof(uint64))

/* Ticks, end to end. The signal handler owns it while the timer runs. */
typedef struct TickBuffer
{
	char	   *data;
	Size		size;
	Size		used;
	int64		count;
	int64		dropped;		/* for want of room */
} TickBuffer;

/* sampler.c */
extern INTERNAL void sampler_write_ticks(const TickBuffer *from, StringInfo json);

/* tick.c */
extern INTERNAL const volatile int32 *sampler_gate;
extern INTERNAL void sampler_time_queueing(void);
extern INTERNAL bool sampler_running(void);
extern INTERNAL void sampler_arm(TickBuffer *buffer, int64 period_ns);
extern INTERNAL void sampler_disarm(void);

/* unwind.c */
extern INTERNAL void sampler_unblock_faults(sigset_t *mask);
extern INTERNAL void sampler_unwind_begin(void);
extern INTERNAL void sampler_unwind_end(void);
extern INTERNAL void sampler_unwind(const ucontext_t *context, bool faulted, Tick *tick);

#endif							/* supported platform */

/* life.c */
extern INTERNAL void sampler_life_begin(int32 period_us, const volatile int32 *gate);
extern INTERNAL void sampler_life_report(StringInfo json);

#endif							/* SPLAB_SAMPLER_H */
