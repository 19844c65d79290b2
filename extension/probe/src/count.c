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

#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "comm_methods.h"
#include "count.h"

#define READY_FOR_QUERY 'Z'

static const Meter *const meters[] = {&work_meter, &cpu_meter, &syscall_meter};

static const Meter *running;	/* NULL between windows */
static bool window_open;
static Reading before;
static Reading after;

static const PQcommMethods *real_methods;
static PQcommMethods watching_methods;
static char last_message;

static ReturnSetInfo *output;	/* valid only within count_stop() */

/*
 * The test is of who logged in, so that an experiment may SET ROLE or SET
 * SESSION AUTHORIZATION.
 */
void
count_require_superuser(void)
{
	if (!superuser_arg(GetAuthenticatedUserId()))
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				 errmsg("must be connected as a superuser to use splab_probe")));
}

static int
watch_putmessage(char type, const char *data, size_t len)
{
	last_message = type;
	return real_methods->putmessage(type, data, len);
}

static int
watch_flush(void)
{
	int			result = real_methods->flush();

	if (running != NULL && last_message == READY_FOR_QUERY)
	{
		running->read(&after);
		if (!window_open)
			before = after;
		window_open = true;
	}
	last_message = '\0';
	return result;
}

static void
watch_client(void)
{
	if (real_methods != NULL)
		return;
	real_methods = PqCommMethods;
	watching_methods = *real_methods;
	watching_methods.putmessage = watch_putmessage;
	watching_methods.flush = watch_flush;
	PqCommMethods = &watching_methods;
}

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
			 errhint("The meters are \"work\", \"cpu\" and \"syscall\".")));
	return NULL;				/* keep compiler quiet */
}

PG_FUNCTION_INFO_V1(count_start);

Datum
count_start(PG_FUNCTION_ARGS)
{
	const Meter *meter;

	count_require_superuser();
	meter = find_meter(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	if (running != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("meter \"%s\" is already running", running->name),
				 errhint("Call count_stop() first.")));

	watch_client();
	meter->start();
	running = meter;
	window_open = false;
	PG_RETURN_VOID();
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
	tuplestore_putvalues(output->setResult, output->setDesc, values, nulls);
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

/* Does what InitMaterializedSRF() does from PostgreSQL 15 on. */
static void
begin_output(FunctionCallInfo fcinfo)
{
	MemoryContext caller;
	TupleDesc	columns;

	output = (ReturnSetInfo *) fcinfo->resultinfo;
	if (output == NULL || !IsA(output, ReturnSetInfo) ||
		!(output->allowedModes & SFRM_Materialize))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("set-valued function called in context that cannot accept a set")));

	caller = MemoryContextSwitchTo(output->econtext->ecxt_per_query_memory);
	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	output->returnMode = SFRM_Materialize;
	output->setDesc = columns;
	output->setResult = tuplestore_begin_heap(true, false, work_mem);
	MemoryContextSwitchTo(caller);
}

PG_FUNCTION_INFO_V1(count_stop);

Datum
count_stop(PG_FUNCTION_ARGS)
{
	const Meter *meter = running;

	count_require_superuser();
	if (meter == NULL || !window_open)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("nothing has been counted"),
				 errhint("Call count_start() first, in a request of its own.")));

	running = NULL;
	meter->stop();
	begin_output(fcinfo);
	meter->report(&before, &after);
	return (Datum) 0;
}
