/*
 * syscall.h
 *		What a backend shares with the process that traces it.
 */
#ifndef SPLAB_SYSCALL_H
#define SPLAB_SYSCALL_H

#include "count/count.h"

#include "../../../src/internal.h"

/*
 * This lives in shared memory and needs no lock, as the tracer touches it only
 * while the backend is stopped.
 */
typedef struct Trace
{
	Reading		calls;			/* by number; the last slot takes all beyond */
	bool		leave;			/* asks the tracer to detach and exit */
} Trace;

/*
 * The whole life of the tracer, which is a child of the backend. It waits for
 * a byte on channel, attaches, and answers with an int: 0 or an errno.
 */
extern INTERNAL void syscall_tracer_main(pid_t backend, int channel, volatile Trace *trace);

#endif							/* SPLAB_SYSCALL_H */
