/*
 * workers.c
 *		The orders that a backend gives its parallel workers.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/memutils.h"

#include "sampler.h"
#include "workers.h"

static OrdersFile file;

/* In a worker, as they were when it began. */
static int32 window;
static uint32 launched_from;

Orders *
workers_orders(void)
{
	return orders_give(&file, MyProcPid);
}

void
workers_launch_from(uint32 place)
{
	if (file.orders != NULL && !IsParallelWorker())
		file.orders->place = place;
}

void
workers_take_reports(StringInfo reports)
{
	orders_take_reports(&file, reports);
}

static void
report(int code, Datum arg)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	StringInfoData json;

	initStringInfo(&json);
	sampler_life_report(&json);
	appendStringInfo(&json, ",\"window\":%d,\"worker\":%d,\"launched_from\":%u}\n",
					 window, ParallelWorkerNumber, launched_from);
	orders_add_report(&file, &json);
	MemoryContextSwitchTo(caller);
}

/* In a worker whose leader has given orders, follows them. */
void
workers_obey(void)
{
	if (!IsParallelWorker() || MyProc->lockGroupLeader == NULL ||
		!orders_find(&file, MyProc->lockGroupLeader->pid))
		return;
	if (file.orders->period_us > 0)
	{
		window = file.orders->window;
		launched_from = file.orders->place;
		sampler_life_begin(file.orders->period_us, NULL);
		before_shmem_exit(report, 0);
	}
	if (file.orders->meter[0] != '\0')
		workers_count(file.orders);
}
