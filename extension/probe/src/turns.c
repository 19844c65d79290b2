/*
 * turns.c
 *		Lets backends take turns on one CPU, so that long samples all meet the
 *		same changes in the machine's speed.
 *
 * Time is cut into periods, and each backend is given a window in every period.
 * At the end of its window a timer puts it to sleep until the next one begins.
 * All that the backends share is the kernel's clock, so they may belong to
 * different servers or containers. None waits for another or for splab, and
 * none is stopped: whatever else dies, a backend sleeps for less than a period.
 */
#include "postgres.h"

#include "funcapi.h"

#include "probe.h"

PG_FUNCTION_INFO_V1(turns_start);
PG_FUNCTION_INFO_V1(turns_stop);

#ifdef __linux__

#include <fcntl.h>
#include <poll.h>

#include "access/xact.h"
#include "executor/instrument.h"
#include "miscadmin.h"

#include "clocks.h"

#define TURN_SIGNAL SIGVTALRM
#define MIN_WINDOW_US 100

/* How much longer a backend runs when it is in no state to sleep. */
#define GRACE_NS INT64CONST(50000)

/* With so many messages in one turn, the client needs its share of the CPU to read them. */
#define MANY_MESSAGES 16

static enum
{
	IDLE,
	STARTING,					/* in the request that called turns_start() */
	TAKING_TURNS,
	FINISHED
}			volatile state = IDLE;

static timer_t timer;
static int64 period;			/* these three are in ns */
static int64 offset;
static int64 length;
static int32 requests_left;
static Clocks turn_began;
static int64 queued_before;
static uint64 messages_before;
static int	schedstat = -1;
static BufferUsage buffers_before;

/* What turns_stop() returns. */
static int64 cpu_ns;
static int64 waited_ns;
static bool parallel;
static int64 pages_read;
static int64 pages_used;

/* How long this thread has been ready to run while others ran, or 0 if the kernel does not say. */
static int64
read_queued_ns(void)
{
	char		text[64] = "";
	const char *field = pread(schedstat, text, sizeof(text) - 1, 0) > 0 ? strchr(text, ' ') : NULL;

	return field != NULL ? strtoll(field, NULL, 10) : 0;
}

/* Sleep until the window opens, unless it is open, and set the timer for its end. */
static void
begin_turn(void)
{
	int64		now = read_clock(CLOCK_MONOTONIC);
	int64		opens = now - (now - offset) % period;

	if (now >= opens + length)
	{
		struct timespec until;

		opens += period;
		until = as_timespec(opens);
		while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
			continue;
	}
	queued_before = read_queued_ns();
	messages_before = probe_messages_sent;
	turn_began = read_clocks();
	set_timer(timer, Max(opens + length, turn_began.wall_ns + GRACE_NS));
}

/* Time off the CPU is the work's own only if the work asked for it. */
static void
end_turn(void)
{
	Clocks		now = read_clocks();
	int64		ran = now.cpu_ns - turn_began.cpu_ns;
	int64		off_cpu = now.wall_ns - turn_began.wall_ns - ran;

	cpu_ns += ran;
	if (probe_messages_sent - messages_before >= MANY_MESSAGES)
		waited_ns += Max(off_cpu, 0);
	else if (now.sleeps > turn_began.sleeps)
		waited_ns += Max(off_cpu - (read_queued_ns() - queued_before), 0);
}

static void
handle_timer(int signo)
{
	int			save_errno = errno;

	if (state == TAKING_TURNS)
	{
		parallel = parallel || IsInParallelMode();

		/* Interrupts are held off with every LWLock, which another backend may need. */
		if (InterruptHoldoffCount > 0 || CritSectionCount > 0)
			set_timer(timer, read_clock(CLOCK_MONOTONIC) + GRACE_NS);
		else
		{
			end_turn();
			begin_turn();
		}
	}
	errno = save_errno;
}

/* The first turn begins once the first request has arrived. */
static void
after_request(void)
{
	struct pollfd client = {.events = POLLIN};

	if (state != STARTING)
		return;

	/* The socket is a Port's first field. probe_requests.c says why its header is not used. */
	client.fd = *(pgsocket *) MyProcPort;
	poll(&client, 1, -1);
	buffers_before = pgBufferUsage;
	state = TAKING_TURNS;
	begin_turn();
}

static int64
count_pages(const BufferUsage *usage)
{
	return usage->shared_blks_hit + usage->shared_blks_read +
		usage->local_blks_hit + usage->local_blks_read + usage->temp_blks_read;
}

static void
before_reply(void)
{
	if (state != TAKING_TURNS || --requests_left > 0)
		return;
	state = FINISHED;
	end_turn();
	pages_read = pgBufferUsage.shared_blks_read - buffers_before.shared_blks_read;
	pages_used = count_pages(&pgBufferUsage) - count_pages(&buffers_before);
}

static RequestWatcher watcher = {.ending = before_reply,.ended = after_request};

Datum
turns_start(PG_FUNCTION_ARGS)
{
	int32		period_us = PG_GETARG_INT32(0);
	int32		offset_us = PG_GETARG_INT32(1);
	int32		length_us = PG_GETARG_INT32(2);
	int32		requests = PG_GETARG_INT32(3);

	/* Other signals are let in, so that a shutdown does not wait for the next turn. */
	struct sigaction action = {.sa_handler = handle_timer,.sa_flags = SA_RESTART};

	probe_require_superuser();
	if (state != IDLE || MyProcPort == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("this backend is taking turns already, or has no client")));
	if (offset_us < 0 || length_us < MIN_WINDOW_US || (int64) offset_us + length_us > period_us ||
		requests < 1)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("a window must last %d us and lie within its period, for at least one request",
						MIN_WINDOW_US)));

	if (schedstat < 0)
		schedstat = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
	sigaction(TURN_SIGNAL, &action, NULL);
	timer = create_timer(TURN_SIGNAL);
	period = period_us * INT64CONST(1000);
	offset = offset_us * INT64CONST(1000);
	length = length_us * INT64CONST(1000);
	requests_left = requests;
	cpu_ns = 0;
	waited_ns = 0;
	parallel = false;
	state = STARTING;
	probe_watch_requests(&watcher);
	PG_RETURN_VOID();
}

Datum
turns_stop(PG_FUNCTION_ARGS)
{
	Datum		values[6];
	struct rusage usage;

	probe_require_superuser();
	if (state != FINISHED)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("this backend has not finished taking turns")));
	state = IDLE;
	probe_unwatch_requests(&watcher);
	timer_delete(timer);

	getrusage(RUSAGE_SELF, &usage);
	values[0] = Int64GetDatum(cpu_ns);
	values[1] = Int64GetDatum(waited_ns);
	values[2] = BoolGetDatum(parallel);
	values[3] = Int64GetDatum(pages_read);
	values[4] = Int64GetDatum(pages_used);
	values[5] = Int64GetDatum(usage.ru_maxrss * INT64CONST(1024));
	return probe_make_row(fcinfo, values);
}

#else							/* !__linux__ */

Datum
turns_start(PG_FUNCTION_ARGS)
{
	ereport(ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("backends can take turns only on Linux")));
	PG_RETURN_VOID();
}

Datum
turns_stop(PG_FUNCTION_ARGS)
{
	return turns_start(fcinfo);
}

#endif							/* __linux__ */
