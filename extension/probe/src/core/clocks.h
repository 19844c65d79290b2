/*
 * clocks.h
 *		What the kernel says of this thread's time. It is for Linux only, and
 *		safe in a signal handler.
 */
#ifndef SPLAB_CLOCKS_H
#define SPLAB_CLOCKS_H

#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

#define NANOS_PER_SECOND INT64CONST(1000000000)

typedef struct Clocks
{
	int64		wall_ns;
	int64		cpu_ns;
	long		sleeps;
	long		faults;
} Clocks;

static inline int64
read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NANOS_PER_SECOND + now.tv_nsec;
}

static inline Clocks
read_clocks(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return (Clocks)
	{
		.wall_ns = read_clock(CLOCK_MONOTONIC),
		.cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID),
		.sleeps = usage.ru_nvcsw,
		.faults = usage.ru_minflt + usage.ru_majflt,
	};
}

static inline struct timespec
as_timespec(int64 ns)
{
	return (struct timespec) {ns / NANOS_PER_SECOND, ns % NANOS_PER_SECOND};
}

/* The signal goes to this thread, as a procedural language may have started others. */
static inline timer_t
create_timer(int signo)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signo};
	timer_t		timer;

	event.sigev_notify_thread_id = syscall(SYS_gettid);
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				 errmsg("could not create a timer: %m")));
	return timer;
}

/* One firing at a time, so that a slow handler cannot starve the backend. */
static inline void
set_timer(timer_t timer, int64 wall_ns)
{
	struct itimerspec once = {.it_value = as_timespec(wall_ns)};

	timer_settime(timer, TIMER_ABSTIME, &once, NULL);
}

#endif							/* SPLAB_CLOCKS_H */
