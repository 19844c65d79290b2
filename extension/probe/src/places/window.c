/*
 * window.c
 *		The SQL functions that follow a backend's places, and those of its
 *		parallel workers, for the requests between two calls.
 */
#include "postgres.h"

#include "executor/instrument.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/builtins.h"

#include "core/probe.h"
#include "core/workers.h"
#include "have.h"
#include "places/places.h"

#ifdef HAVE_WAIT_EVENT_H
#include "utils/wait_event.h"
#endif

PG_FUNCTION_INFO_V1(places_start);
PG_FUNCTION_INFO_V1(places_stop);
PG_FUNCTION_INFO_V1(places_report);
PG_FUNCTION_INFO_V1(wait_event_name);

/* Follows the backend from now on. */
void
places_begin(void)
{
	if (places != NULL)
		return;
	places_make_tree();
	places_hook_statements();
	places_hook_plpgsql();
	places_hook_functions();
}

#ifdef SAMPLER_SUPPORTED

#include "core/clocks.h"

typedef struct Usage
{
	int64		cpu_ns;
	int64		temp_blocks;	/* which has the workers' too */
} Usage;

static bool started;
static Usage before;
static Usage after;

static void
note_end_of_request(void)
{
	place_go(ROOT_PLACE);
	after = (Usage) {read_clock(CLOCK_THREAD_CPUTIME_ID), pgBufferUsage.temp_blks_written};
	if (place_call == 0)
		before = after;
	place_call = 1;
}

static RequestWatcher watcher = {.ending = note_end_of_request};

static void
require_state(bool wanted)
{
	probe_require_superuser();
	if (started != wanted)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("places are %s followed", wanted ? "not being" : "being"),
				 errhint("Call %s() first.", wanted ? "places_start" : "places_stop")));
}

Datum
places_start(PG_FUNCTION_ARGS)
{
	int32		period_us = PG_GETARG_INT32(0);

	require_state(false);
	sampling_check_period(period_us);
	places_begin();
	if (PG_GETARG_BOOL(1))
		glances_start(period_us * INT64CONST(1000));
	workers_orders()->window++;
	workers_orders()->period_us = period_us;
	before = after;
	started = true;
	probe_watch_requests(&watcher);
	PG_RETURN_VOID();
}

Datum
places_stop(PG_FUNCTION_ARGS)
{
	Datum		values[2];

	require_state(true);
	probe_unwatch_requests(&watcher);
	started = false;
	place_call = 0;
	workers_orders()->period_us = 0;
	values[0] = Int64GetDatum(after.cpu_ns - before.cpu_ns);
	values[1] = Int64GetDatum((after.temp_blocks - before.temp_blocks) * BLCKSZ);
	return probe_make_row(fcinfo, values);
}

/* What a backend and a worker both tell, as the first keys of a JSON object. */
void
places_begin_report(StringInfo json)
{
	appendStringInfo(json, "{\"marks\":" UINT64_FORMAT ",\"jit\":%s,\"definer\":%s,\"no_lines\":\"%s\",\"places\":",
					 place_mark_and_call == NULL ? 0 : (uint64) place_marks,
					 places_saw_jit ? "true" : "false",
					 places_saw_definer ? "true" : "false",
					 places_why_no_lines());
	places_write(json);
}

Datum
places_report(PG_FUNCTION_ARGS)
{
	StringInfoData json;

	require_state(false);
	places_begin();
	initStringInfo(&json);
	places_begin_report(&json);
	appendStringInfoString(&json, ",\"glances\":");
	glances_write(&json);
	appendStringInfoString(&json, "}\n");
	workers_take_reports(&json);

	/* A name may have been cut within a character, so this is not text. */
	PG_RETURN_BYTEA_P(cstring_to_text_with_len(json.data, json.len));
}

#else							/* !SAMPLER_SUPPORTED */

Datum
places_start(PG_FUNCTION_ARGS)
{
	sampling_refuse();
	PG_RETURN_VOID();
}

Datum
places_stop(PG_FUNCTION_ARGS)
{
	return places_start(fcinfo);
}

Datum
places_report(PG_FUNCTION_ARGS)
{
	return places_start(fcinfo);
}

#endif							/* SAMPLER_SUPPORTED */

Datum
wait_event_name(PG_FUNCTION_ARGS)
{
	uint32		event = PG_GETARG_INT64(0);

	probe_require_superuser();
	if (event == 0)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(psprintf("%s:%s", pgstat_get_wait_event_type(event),
											  pgstat_get_wait_event(event))));
}
