/*
 * sampler.c
 *		The self sampler's SQL functions: a backend records its own stacks,
 *		with no help from perf and no privilege from the operating system.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "utils/builtins.h"

#include "core/probe.h"
#include "sampler/sampler.h"

PG_FUNCTION_INFO_V1(sampler_start);
PG_FUNCTION_INFO_V1(sampler_stop);
PG_FUNCTION_INFO_V1(sampler_ticks);

#ifdef SAMPLER_SUPPORTED

#define MIN_BUFFER_KB 16
#define MAX_BUFFER_KB (1024 * 1024)

static TickBuffer ticks;

static void
require_state(bool running)
{
	probe_require_superuser();
	if (sampler_running() != running)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("the sampler is %s", running ? "not running" : "running"),
				 errhint("Call %s() first.", running ? "sampler_start" : "sampler_stop")));
}

Datum
sampler_start(PG_FUNCTION_ARGS)
{
	int32		period_us = PG_GETARG_INT32(0);
	int32		buffer_kb = PG_GETARG_INT32(1);

	require_state(false);
	sampling_check_period(period_us);
	probe_require_range("buffer_kb", buffer_kb, MIN_BUFFER_KB, MAX_BUFFER_KB);

	if (ticks.data == NULL)
	{
		ticks.data = probe_map((Size) buffer_kb * 1024);
		ticks.size = (Size) buffer_kb * 1024;
	}
	sampler_arm(&ticks, period_us * INT64CONST(1000));
	PG_RETURN_VOID();
}

Datum
sampler_stop(PG_FUNCTION_ARGS)
{
	Datum		values[2];

	require_state(true);
	sampler_disarm();
	values[0] = Int64GetDatum(ticks.count);
	values[1] = Int64GetDatum(ticks.dropped);
	return probe_make_row(fcinfo, values);
}

/* A JSON array. */
void
sampler_write_ticks(const TickBuffer *from, StringInfo json)
{
	appendStringInfoChar(json, '[');
	for (Size offset = 0; offset < from->used;)
	{
		const Tick *tick = (const Tick *) (from->data + offset);

		appendStringInfo(json, "%s{\"periods\":%d,\"cpu_ns\":" INT64_FORMAT ",\"off_cpu_ns\":" INT64_FORMAT
						 ",\"queued_ns\":" INT64_FORMAT ",\"overhead_ns\":" INT64_FORMAT ",\"sleeps\":%d,\"in_kernel\":%s,"
						 "\"place\":%u,\"wait\":%u,\"stack\":",
						 offset > 0 ? "," : "", tick->periods, tick->cpu_ns, tick->off_cpu_ns,
						 tick->queued_ns, tick->overhead_ns, tick->sleeps, tick->in_kernel ? "true" : "false",
						 tick->place, tick->wait);
		for (int i = 0; i < tick->depth; i++)
			appendStringInfo(json, "%c" UINT64_FORMAT, i == 0 ? '[' : ',', tick->stack[i]);
		appendStringInfoString(json, "]}");
		offset += TickSize(tick->depth);
	}
	appendStringInfoChar(json, ']');
}

Datum
sampler_ticks(PG_FUNCTION_ARGS)
{
	StringInfoData json;

	require_state(false);
	initStringInfo(&json);
	sampler_write_ticks(&ticks, &json);
	if (ticks.data != NULL)
		munmap(ticks.data, ticks.size);
	memset(&ticks, 0, sizeof(ticks));
	PG_RETURN_TEXT_P(cstring_to_text_with_len(json.data, json.len));
}

#else							/* !SAMPLER_SUPPORTED */

Datum
sampler_start(PG_FUNCTION_ARGS)
{
	sampling_refuse();
	PG_RETURN_VOID();
}

Datum
sampler_stop(PG_FUNCTION_ARGS)
{
	return sampler_start(fcinfo);
}

Datum
sampler_ticks(PG_FUNCTION_ARGS)
{
	return sampler_start(fcinfo);
}

#endif							/* SAMPLER_SUPPORTED */
