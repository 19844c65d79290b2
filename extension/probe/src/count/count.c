/*
 * count.c
 *		The window in which a meter counts.
 *
 * count_start() and count_stop() are themselves called by statements, which
 * are parsed, planned, run and answered like any other. To leave all of that
 * out, the meter is not read by the functions but each time the backend has
 * sent ReadyForQuery. The window opens at the first such moment after
 * count_start() and closes at the last one before count_stop(), so it holds
 * whole request cycles and nothing else.
 *
 * A parallel worker runs the same meter, from when it loads the probe until it
 * exits, and its counts are added to its leader's.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/builtins.h"

#include "core/probe.h"
#include "core/workers.h"
#include "count/count.h"

static const Meter *const meters[] = {
	&work_meter, &cpu_meter, &memory_meter, &syscall_meter, &peak_meter, &holders_meter
};

static const Meter *running;	/* NULL between windows */
static bool window_open;
static Reading before;
static Reading after;

static void
read_meter(void)
{
	running->read(&after);
	if (!window_open)
		before = after;
	window_open = true;
}

static RequestWatcher watcher = {.ended = read_meter};

static const Meter *
find_meter(const char *name)
{
	for (size_t i = 0; i < lengthof(meters); i++)
	{
		if (strcmp(meters[i]->name, name) == 0)
			return meters[i];
	}
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("unknown meter \"%s\"", name),
			 errhint("The meters are \"work\", \"cpu\", \"memory\", \"syscall\", \"peak\" and \"holders\".")));
	return NULL;				/* keep compiler quiet */
}

static void
add_to_leader(int code, Datum arg)
{
	Orders	   *orders = (Orders *) DatumGetPointer(arg);

	running->read(&after);
	running->stop();
	if (running->failed != NULL && running->failed())
		return;
	for (int i = 0; i < COUNT_SLOTS; i++)
	{
		if (running->is_leaders_only == NULL || !running->is_leaders_only(i))
			__atomic_add_fetch(&orders->counted.slot[i], after.slot[i] - before.slot[i], __ATOMIC_RELAXED);
	}
	__atomic_sub_fetch(&orders->counting, 1, __ATOMIC_RELAXED);
}

void
count_for_leader(Orders *orders)
{
	running = find_meter(orders->meter);
	__atomic_add_fetch(&orders->counting, 1, __ATOMIC_RELAXED);
	running->start();
	before_shmem_exit(add_to_leader, PointerGetDatum(orders));
	running->read(&before);
}

PG_FUNCTION_INFO_V1(count_start);

Datum
count_start(PG_FUNCTION_ARGS)
{
	const Meter *meter;
	Orders	   *orders;

	probe_require_superuser();
	meter = find_meter(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	if (running != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("meter \"%s\" is already running", running->name),
				 errhint("Call count_stop() first.")));

	orders = workers_orders();
	meter->start();
	orders->counting = 0;
	orders->counted = (Reading) {0};
	strlcpy(orders->meter, meter->name, sizeof(orders->meter));
	running = meter;
	window_open = false;
	probe_watch_requests(&watcher);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(count_stop);

Datum
count_stop(PG_FUNCTION_ARGS)
{
	const Meter *meter = running;
	Orders	   *orders;

	probe_require_superuser();
	if (meter == NULL || !window_open)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("nothing has been counted"),
				 errhint("Call count_start() first, in a request of its own.")));

	probe_unwatch_requests(&watcher);
	running = NULL;
	meter->stop();
	orders = workers_orders();
	orders->meter[0] = '\0';
	for (int i = 0; i < COUNT_SLOTS; i++)
		after.slot[i] += orders->counted.slot[i];

	count_begin_rows(fcinfo);
	meter->report(&before, &after);
	if (orders->counting > 0)
		count_emit_warning(psprintf("some parallel workers could not run the \"%s\" meter, and are left out",
									meter->name));
	return (Datum) 0;
}
