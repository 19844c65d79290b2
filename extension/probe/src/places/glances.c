/*
 * glances.c
 *		A thread that looks at the backend's place and wait event, for perf.
 *
 * perf sees when a backend sleeps, but takes no sample then. A timer's signal
 * would tell why, and would also cut some sleeps short. The thread only reads two
 * words, on another CPU if there is one, and calls nothing of the server's.
 */
#include "postgres.h"

#include "core/probe.h"
#include "places/places.h"

#ifdef SAMPLER_SUPPORTED

#include <pthread.h>
#include <sched.h>

#include "core/clocks.h"

#define MAX_GLANCES (1 << 20)

typedef struct Glance
{
	int64		at;				/* in ns, by perf's clock */
	PlaceId		place;
	uint32		wait;
} Glance;

static Glance *glances;
static int	nglances;
static int64 period;
static pthread_t thread;
static volatile bool running;

/* The thread begins with the backend's CPUs, which are one if splab has pinned it. */
static void
leave_the_backend_its_cpu(void)
{
	int			taken = sched_getcpu();
	cpu_set_t	others;

	CPU_ZERO(&others);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
	{
		if (cpu != taken)
			CPU_SET(cpu, &others);
	}
	(void) sched_setaffinity(0, sizeof(others), &others);	/* there may be no other */
}

static void *
watch(void *arg)
{
	leave_the_backend_its_cpu();
	while (running && nglances < MAX_GLANCES)
	{
		struct timespec due = as_timespec((read_clock(CLOCK_MONOTONIC) / period + 1) * period);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		if (*(volatile int *) &place_call > 0)
			glances[nglances++] = (Glance) {read_clock(CLOCK_REALTIME), place_now(), *place_wait_event};
	}
	return NULL;
}

/* Glances within each window from now on, until glances_write(). */
void
glances_start(int64 period_ns)
{
	sigset_t	all;
	sigset_t	usual;

	if (running)
		return;
	if (glances == NULL)
		glances = probe_map(MAX_GLANCES * sizeof(Glance));
	period = period_ns;
	running = true;

	/* The backend's signals must not go to the thread, which inherits this mask. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	errno = pthread_create(&thread, NULL, watch, NULL);
	running = errno == 0;
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	if (!running)
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				 errmsg("could not start a thread: %m")));
}

/* Ends the thread, and empties its glances into a JSON array. */
void
glances_write(StringInfo json)
{
	if (running)
	{
		running = false;
		pthread_join(thread, NULL);
	}
	appendStringInfoChar(json, '[');
	for (int i = 0; i < nglances; i++)
		appendStringInfo(json, "%s{\"at\":" INT64_FORMAT ",\"place\":%u,\"wait\":%u}",
						 i > 0 ? "," : "", glances[i].at, glances[i].place, glances[i].wait);
	appendStringInfoChar(json, ']');
	nglances = 0;
}

#endif							/* SAMPLER_SUPPORTED */
