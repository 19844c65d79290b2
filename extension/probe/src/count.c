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
 */
#include "postgres.h"

#include "access/session.h"
#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "count.h"
#include "probe.h"

static const Meter *const meters[] = {&work_meter, &cpu_meter, &memory_meter, &syscall_meter};

static const Meter *running;	/* NULL between windows */
static bool window_open;
static Reading before;
static Reading after;

static ReturnSetInfo *output;	/* valid only within the function that began it */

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
			 errhint("The meters are \"work\", \"cpu\", \"memory\" and \"syscall\".")));
	return NULL;				/* keep compiler quiet */
}

PG_FUNCTION_INFO_V1(count_start);

Datum
count_start(PG_FUNCTION_ARGS)
{
	const Meter *meter;

	probe_require_superuser();
	meter = find_meter(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	if (running != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("meter \"%s\" is already running", running->name),
				 errhint("Call count_stop() first.")));

	meter->start();
	running = meter;
	window_open = false;
	probe_watch_requests(&watcher);
	PG_RETURN_VOID();
}

void
count_put_row(Datum *values, bool *nulls)
{
	tuplestore_putvalues(output->setResult, output->setDesc, values, nulls);
}

/* Adds a row of (name, value, note). A NULL pointer becomes an SQL null. */
static void
emit_row(const char *name, const int64 *value, const char *note)
{
	Datum		values[3] = {0};
	bool		nulls[3] = {name == NULL, value == NULL, note == NULL};

	if (name != NULL)
		values[0] = CStringGetTextDatum(name);
	if (value != NULL)
		values[1] = Int64GetDatum(*value);
	if (note != NULL)
		values[2] = CStringGetTextDatum(note);
	count_put_row(values, nulls);
}

void
count_emit(const char *name, int64 value)
{
	emit_row(name, &value, NULL);
}

void
count_emit_missing(const char *name, const char *reason)
{
	emit_row(name, NULL, reason);
}

void
count_emit_warning(const char *warning)
{
	emit_row(NULL, NULL, warning);
}

void
count_warn_of_parallel_workers(void)
{
	/* A backend makes this segment when it first asks for workers. */
	if (CurrentSession != NULL && CurrentSession->segment != NULL)
		count_emit_warning("the backend used parallel workers; their buffers and WAL are counted, "
						   "but not their system calls, memory, copies, instructions or executor runs; "
						   "to count everything, add --setting max_parallel_workers_per_gather=0 "
						   "--setting max_parallel_maintenance_workers=0");
}

/* Does what InitMaterializedSRF() does from PostgreSQL 15 on. */
void
count_begin_rows(FunctionCallInfo fcinfo)
{
	MemoryContext caller;

	output = (ReturnSetInfo *) fcinfo->resultinfo;
	if (output == NULL || !IsA(output, ReturnSetInfo) ||
		!(output->allowedModes & SFRM_Materialize))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("set-valued function called in context that cannot accept a set")));

	caller = MemoryContextSwitchTo(output->econtext->ecxt_per_query_memory);
	output->returnMode = SFRM_Materialize;
	output->setDesc = probe_result_columns(fcinfo);
	output->setResult = tuplestore_begin_heap(true, false, work_mem);
	MemoryContextSwitchTo(caller);
}

PG_FUNCTION_INFO_V1(count_stop);

Datum
count_stop(PG_FUNCTION_ARGS)
{
	const Meter *meter = running;

	probe_require_superuser();
	if (meter == NULL || !window_open)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("nothing has been counted"),
				 errhint("Call count_start() first, in a request of its own.")));

	probe_unwatch_requests(&watcher);
	running = NULL;
	meter->stop();
	count_begin_rows(fcinfo);
	meter->report(&before, &after);
	return (Datum) 0;
}
