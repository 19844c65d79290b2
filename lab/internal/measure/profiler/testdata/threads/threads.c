/*
 * threads.c
 *		An extension with a thread that faults on purpose and handles the
 *		signal, as the threads of a language's runtime do.
 */
#include "postgres.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "fmgr.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(handle_faults);
PG_FUNCTION_INFO_V1(fault_in_thread);
PG_FUNCTION_INFO_V1(ticks_in_thread);

static char *page;
static int32 faults_wanted;
static volatile int32 faults_handled;
static volatile bool finished;
static int32 ticks_seen;

static void
handle_fault(int signo, siginfo_t *info, void *context)
{
	if (info->si_addr != page)
		abort();
	faults_handled++;
	mprotect(page, 1, PROT_READ);
}

static void *
fault_repeatedly(void *unused)
{
	sigset_t	tick;

	/* With SIGPROF blocked, this thread can take any tick that is not meant for the backend's alone. */
	sigemptyset(&tick);
	sigaddset(&tick, SIGPROF);
	pthread_sigmask(SIG_BLOCK, &tick, NULL);
	for (int32 i = 0; i < faults_wanted; i++)
	{
		mprotect(page, 1, PROT_NONE);
		(void) *(volatile char *) page;
		ticks_seen += sigtimedwait(&tick, NULL, &(struct timespec) {0}) == SIGPROF;
	}
	finished = true;
	return NULL;
}

/* Waits under a deep stack, so that the sampler spends much of the time walking it. */
static pg_noinline void
wait_at_depth(int depth)
{
	if (depth > 0)
		wait_at_depth(depth - 1);
	while (!finished)
		;
}

Datum
handle_faults(PG_FUNCTION_ARGS)
{
	struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO};

	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	PG_RETURN_INT32(sigaction(SIGSEGV, &action, NULL));
}

/* Has a thread fault so many times, and returns how many faults reached its handler. */
Datum
fault_in_thread(PG_FUNCTION_ARGS)
{
	pthread_t	thread;

	faults_wanted = PG_GETARG_INT32(0);
	if (pthread_create(&thread, NULL, fault_repeatedly, NULL) != 0)
		elog(ERROR, "could not start a thread");
	wait_at_depth(900);
	pthread_join(thread, NULL);
	PG_RETURN_INT32(faults_handled);
}

Datum
ticks_in_thread(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(ticks_seen);
}
