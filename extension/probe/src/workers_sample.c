/*
 * workers_sample.c
 *		A parallel worker samples itself, whichever sampler its leader has: it
 *		does not live long enough for perf to be attached to it.
 */
#include "postgres.h"

#include "places.h"
#include "sampler.h"
#include "workers.h"

#ifdef SAMPLER_SUPPORTED

#include "access/parallel.h"
#include "storage/ipc.h"
#include "utils/json.h"
#include "utils/memutils.h"

#include "clocks.h"
#include "probe.h"

#define BUFFER_BYTES (64 * 1024 * 1024)

static TickBuffer ticks;
static int32 window;
static PlaceId launched_from;
static int64 start_up_ns;		/* of CPU, before the probe was loaded */

/* Each worker loads its modules at addresses of its own, and is gone when splab could ask. */
static void
write_maps(StringInfo json)
{
	FILE	   *maps = fopen("/proc/self/maps", "re");
	char		line[2 * MAXPGPATH];
	StringInfoData code;

	initStringInfo(&code);
	while (maps != NULL && fgets(line, sizeof(line), maps) != NULL)
	{
		if (strstr(line, "xp ") != NULL)
			appendStringInfoString(&code, line);
	}
	if (maps != NULL)
		fclose(maps);
	escape_json(json, code.data);
}

static void
report(int code, Datum arg)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	StringInfoData json;

	sampler_disarm();
	initStringInfo(&json);
	places_begin_report(&json);
	appendStringInfo(&json, ",\"window\":%d,\"worker\":%d,\"launched_from\":%u,\"start_up_ns\":" INT64_FORMAT,
					 window, ParallelWorkerNumber, launched_from, start_up_ns);
	appendStringInfoString(&json, ",\"ticks\":");
	sampler_write_ticks(&ticks, &json);
	appendStringInfoString(&json, ",\"maps\":");
	write_maps(&json);
	appendStringInfo(&json, ",\"cpu_ns\":" INT64_FORMAT "}\n", read_clock(CLOCK_THREAD_CPUTIME_ID));
	workers_add_report(&json);
	MemoryContextSwitchTo(caller);
}

void
workers_sample(const Orders *orders)
{
	window = orders->window;
	launched_from = orders->place;
	places_begin();
	place_call = 1;
	ticks.data = probe_map(BUFFER_BYTES);
	ticks.size = BUFFER_BYTES;
	start_up_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
	sampler_arm(&ticks, orders->period_us * INT64CONST(1000));
	before_shmem_exit(report, 0);
}

#else							/* !SAMPLER_SUPPORTED */

void
workers_sample(const Orders *orders)
{
}

#endif							/* SAMPLER_SUPPORTED */
