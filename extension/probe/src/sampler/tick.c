/*
 * tick.c
 *		The timer, and the signal handler that turns each firing into a Tick.
 *
 * The timer follows the wall clock, because the CPU-time clocks fire only at
 * the scheduler's rate, often 250 Hz. So it also fires while the backend
 * sleeps or is preempted, and each tick carries what splab needs to tell.
 *
 * Only the statements between the one that arms the timer and the one that
 * disarms it are recorded: from the arrival of the first to the last
 * ReadyForQuery message. A parallel worker has no requests, and records all.
 */
#include "postgres.h"

#include "sampler/sampler.h"

#ifdef SAMPLER_SUPPORTED

#include <fcntl.h>
#include <unistd.h>

#include "access/parallel.h"
#include "access/xact.h"
#include "storage/ipc.h"

#include "core/clocks.h"
#include "core/probe.h"
#include "places/places.h"

/* If this is set, it says which ticks are kept, in place of the statements. */
const volatile int32 *sampler_gate;

static TickBuffer *volatile buffer; /* NULL unless armed */
static timer_t timer;
static int64 period;
static int64 due;				/* of the next tick, in ns */
static Clocks previous;			/* at the end of the last tick */
static int64 overhead;			/* of the last tick, in ns */
static bool ticked;				/* since the first statement arrived */

static TimestampTz armed_at;	/* when the arming statement arrived */
static TickBuffer at_end;		/* the buffer when the last statement ended */

static int	schedstat = -1;		/* open if queueing is timed */

/* Where the kernel keeps that figure, ticks from now on tell queueing from sleep. */
void
sampler_time_queueing(void)
{
	schedstat = open("/proc/self/schedstat", O_RDONLY | O_CLOEXEC);
}

/* The time spent waiting for a CPU since the last call. The file has the total as its second number. */
static int64
newly_queued(void)
{
	static int64 known;
	char		text[64] = "";
	int64		before = known;
	const char *at;

	if (schedstat < 0 || pread(schedstat, text, sizeof(text) - 1, 0) <= 0 || (at = strchr(text, ' ')) == NULL)
		return 0;
	for (known = 0, at++; *at >= '0' && *at <= '9'; at++)	/* as strtol() is not for signal handlers */
		known = 10 * known + (*at - '0');
	return known - before;
}

/* Has a statement arrived since the one that armed the timer? */
static bool
has_begun(void)
{
	if (sampler_gate != NULL)
		return *sampler_gate != 0;
	return IsParallelWorker() || GetCurrentStatementStartTimestamp() != armed_at;
}

static void
record_tick(const Clocks *now, int64 periods, int64 queued_ns, const ucontext_t *context)
{
	Tick	   *tick = (Tick *) (buffer->data + buffer->used);

	if (buffer->size - buffer->used < TickSize(SAMPLER_MAX_DEPTH))
	{
		buffer->dropped++;
		return;
	}
	tick->place = place_now();
	tick->wait = place_wait_event == NULL ? 0 : *place_wait_event;
	tick->queued_ns = queued_ns;
	tick->overhead_ns = overhead;
	tick->periods = Min(periods, PG_INT32_MAX);
	tick->cpu_ns = Max(now->cpu_ns - previous.cpu_ns, 0);
	tick->off_cpu_ns = now->wall_ns - previous.wall_ns - tick->cpu_ns;

	/* The wait for the first statement is not part of it. */
	tick->sleeps = Max(now->sleeps - previous.sleeps - (ticked ? 0 : 1), 0);
	ticked = true;

	sampler_unwind(context, now->faults != previous.faults, tick);
	buffer->used += TickSize(tick->depth);
	buffer->count++;
}

static void
handle_tick(int signo, siginfo_t *info, void *context)
{
	int			save_errno = errno;

	if (buffer != NULL && info->si_code == SI_TIMER)
	{
		Clocks		now = read_clocks();
		int64		late = Max(now.wall_ns - due, 0);
		int64		periods = 1 + late / period;
		int64		queued_ns = newly_queued();
		int64		spent;

		if (has_begun())
			record_tick(&now, periods, queued_ns, context);

		/* Leave our own time out, or deep stacks would seem to cost more. */
		spent = read_clock(CLOCK_MONOTONIC) - now.wall_ns;
		previous = now;
		previous.wall_ns += spent;
		previous.cpu_ns += spent;
		due += periods * period + spent;
		set_timer(timer, due);
		overhead = late + read_clock(CLOCK_MONOTONIC) - now.wall_ns;
	}
	errno = save_errno;
}

static void
note_end_of_request(void)
{
	volatile TickBuffer *live = buffer;

	/* Copy again if a tick came between one field and the next. */
	do
	{
		at_end = *live;
	} while (at_end.used != live->used || at_end.count != live->count);
}

static RequestWatcher watcher = {.ending = note_end_of_request};

static void
disarm_at_exit(int code, Datum arg)
{
	if (sampler_running())
		sampler_disarm();
}

/*
 * The handler stays for the life of the backend, since a SIGPROF that found
 * none would kill it.
 */
static void
install_handler(void)
{
	struct sigaction action = {.sa_sigaction = handle_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
	struct sigaction old;

	sigaction(SIGPROF, NULL, &old);
	if (old.sa_sigaction == handle_tick)
		return;
	if (old.sa_handler != SIG_DFL && old.sa_handler != SIG_IGN)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_IN_USE),
				 errmsg("another profiler in this backend is using SIGPROF"),
				 errhint("Turn it off, or use --profile perf.")));

	/* No other handler may run, and perhaps jump out, in the middle of a tick. */
	sigfillset(&action.sa_mask);
	sampler_unblock_faults(&action.sa_mask);
	on_proc_exit(disarm_at_exit, 0);
	sigaction(SIGPROF, &action, NULL);
}

bool
sampler_running(void)
{
	return buffer != NULL;
}

/* Append a tick to the buffer every period, from the next statement on. */
void
sampler_arm(TickBuffer *into, int64 period_ns)
{
	install_handler();
	timer = create_timer(SIGPROF);
	sampler_unwind_begin();

	armed_at = GetCurrentStatementStartTimestamp();
	at_end = *into;
	ticked = IsParallelWorker();
	period = period_ns;
	previous = read_clocks();

	/* Ticks lie on a grid that owes nothing to when statements start. */
	due = (previous.wall_ns / period + 1) * period;
	buffer = into;
	if (!IsParallelWorker())
		probe_watch_requests(&watcher);
	set_timer(timer, due);
}

/* Stop the timer and forget the ticks since the last statement ended. */
void
sampler_disarm(void)
{
	TickBuffer *into = buffer;

	probe_unwatch_requests(&watcher);
	buffer = NULL;
	timer_delete(timer);
	sampler_unwind_end();

	/* The handler cannot be running, and will write no more. */
	if (!IsParallelWorker())
		*into = at_end;
}

#endif							/* SAMPLER_SUPPORTED */
