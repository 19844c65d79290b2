/*
 * life.c
 *		A process samples itself until it exits. That is for a parallel worker,
 *		which does not live long enough for perf to be attached to it, and for a
 *		backend of pgbench's, to which splab can send nothing.
 */
#include "postgres.h"

#include "places/places.h"
#include "sampler/sampler.h"

#ifdef SAMPLER_SUPPORTED

#include "utils/json.h"

#include "core/clocks.h"
#include "core/probe.h"

#define BUFFER_BYTES (64 * 1024 * 1024)

static TickBuffer ticks;
static int64 start_up_ns;		/* of CPU, before the probe was loaded */

/* Each process loads its modules at addresses of its own, and is gone when splab could ask. */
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

/* Ticks are kept while *gate is set, or always if gate is NULL, as a worker's is. */
void
sampler_life_begin(int32 period_us, const volatile int32 *gate)
{
	places_begin();
	place_call = 1;
	ticks.data = probe_map(BUFFER_BYTES);
	ticks.size = BUFFER_BYTES;
	start_up_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
	sampler_gate = gate;
	if (gate != NULL)
		sampler_time_queueing();
	sampler_arm(&ticks, period_us * INT64CONST(1000));
}

/* Stops, and writes a JSON object that the caller must close. */
void
sampler_life_report(StringInfo json)
{
	sampler_disarm();
	places_begin_report(json);
	appendStringInfo(json, ",\"start_up_ns\":" INT64_FORMAT ",\"ticks\":", start_up_ns);
	sampler_write_ticks(&ticks, json);
	appendStringInfoString(json, ",\"maps\":");
	write_maps(json);
	appendStringInfo(json, ",\"cpu_ns\":" INT64_FORMAT, read_clock(CLOCK_THREAD_CPUTIME_ID));
}

#else							/* !SAMPLER_SUPPORTED */

/* Nothing can order sampling here. */
void
sampler_life_begin(int32 period_us, const volatile int32 *gate)
{
}

void
sampler_life_report(StringInfo json)
{
}

#endif							/* SAMPLER_SUPPORTED */
