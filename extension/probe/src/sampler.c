/*
 * sampler.c
 *		The self sampler's SQL functions: a backend records its own stacks,
 *		with no help from perf and no privilege from the operating system.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"

#include "probe.h"
#include "sampler.h"

PG_FUNCTION_INFO_V1(sampler_start);
PG_FUNCTION_INFO_V1(sampler_stop);
PG_FUNCTION_INFO_V1(sampler_ticks);

#ifdef SAMPLER_SUPPORTED

#define MIN_PERIOD_US 50
#define MAX_PERIOD_US 10000000
#define MIN_BUFFER_KB 16
#define MAX_BUFFER_KB (1024 * 1024)

static TickBuffer ticks;
static Size read_up_to;			/* offset of the first tick not yet returned */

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

static void
require_range(const char *name, int32 value, int32 least, int32 most)
{
	if (value < least || value > most)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("%s must be between %d and %d", name, least, most)));
}

static Datum
make_row(FunctionCallInfo fcinfo, Datum *values)
{
	TupleDesc	desc = probe_result_columns(fcinfo);

	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc), values,
											 palloc0(desc->natts * sizeof(bool))));
}

Datum
sampler_start(PG_FUNCTION_ARGS)
{
	int32		period_us = PG_GETARG_INT32(0);
	int32		buffer_kb = PG_GETARG_INT32(1);

	require_state(false);
	require_range("period_us", period_us, MIN_PERIOD_US, MAX_PERIOD_US);
	require_range("buffer_kb", buffer_kb, MIN_BUFFER_KB, MAX_BUFFER_KB);

	if (ticks.data == NULL)
	{
		/* Not palloc(): the allocator is among the things being measured. */
		Size		size = (Size) buffer_kb * 1024;
		void	   *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
								MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (data == MAP_FAILED)
			ereport(ERROR,
					(errcode(ERRCODE_OUT_OF_MEMORY),
					 errmsg("could not map %d kB for the sampler: %m", buffer_kb)));
		ticks.data = data;
		ticks.size = size;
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
	return make_row(fcinfo, values);
}

/*
 * The position is kept outside the call's own state, so that two calls in one
 * query share the ticks and neither reads a buffer that the other has freed.
 */
Datum
sampler_ticks(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;
	Tick	   *tick;
	Datum		values[7];

	require_state(false);
	if (SRF_IS_FIRSTCALL())
		SRF_FIRSTCALL_INIT();
	call = SRF_PERCALL_SETUP();

	if (read_up_to == ticks.used)
	{
		if (ticks.data != NULL)
			munmap(ticks.data, ticks.size);
		memset(&ticks, 0, sizeof(ticks));
		read_up_to = 0;
		SRF_RETURN_DONE(call);
	}
	tick = (Tick *) (ticks.data + read_up_to);
	read_up_to += TickSize(tick->depth);

	values[0] = Int32GetDatum(tick->periods);
	values[1] = Int64GetDatum(tick->cpu_ns);
	values[2] = Int64GetDatum(tick->off_cpu_ns);
	values[3] = Int64GetDatum(tick->overhead_ns);
	values[4] = Int32GetDatum(tick->sleeps);
	values[5] = BoolGetDatum(tick->in_kernel);
	values[6] = PointerGetDatum(construct_array((Datum *) tick->stack, tick->depth,
												INT8OID, sizeof(int64), true, 'd'));
	SRF_RETURN_NEXT(call, make_row(fcinfo, values));
}

#else							/* !SAMPLER_SUPPORTED */

Datum
sampler_start(PG_FUNCTION_ARGS)
{
	ereport(ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("a backend can sample itself only on Linux, on x86-64 or arm64"),
			 errhint("Run the server in a container, with --pg docker:18.")));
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
