/*
 * sampling.c
 *		What the instruments that look at a backend on a timer have in common.
 */
#include "postgres.h"

#include "core/probe.h"

#define MIN_PERIOD_US 50
#define MAX_PERIOD_US 10000000

void
sampling_check_period(int32 period_us)
{
	probe_require_range("period_us", period_us, MIN_PERIOD_US, MAX_PERIOD_US);
}

void
sampling_refuse(void)
{
	ereport(ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("a backend can sample itself only on Linux, on x86-64 or arm64"),
			 errhint("Run the server in a container, with --pg docker:18.")));
}
