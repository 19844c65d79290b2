/*
 * module.c
 *		What makes splab_probe a loadable module.
 *
 * Each instrument has a folder of its own, and core/ has what they share. None does
 * anything until one of its SQL functions is called, in this backend or in the one
 * whose orders it follows: a parallel leader, or splab's own beside pgbench.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

#include "clients/clients.h"
#include "core/probe.h"
#include "core/workers.h"
#include "count/count.h"
#include "sampler/sampler.h"

PG_MODULE_MAGIC;

/* In a parallel worker, its leader's orders, and two of them as they were when it began. */
static OrdersFile *file;
static int32 window;
static uint32 launched_from;

static void
report(int code, Datum arg)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	StringInfoData json;

	initStringInfo(&json);
	sampler_life_report(&json);
	appendStringInfo(&json, ",\"window\":%d,\"worker\":%d,\"launched_from\":%u}\n",
					 window, ParallelWorkerNumber, launched_from);
	orders_add_report(file, &json);
	MemoryContextSwitchTo(caller);
}

static void
obey_leader(void)
{
	if ((file = workers_find_orders()) == NULL)
		return;
	if (file->orders->period_us > 0)
	{
		window = file->orders->window;
		launched_from = file->orders->place;
		sampler_life_begin(file->orders->period_us, NULL);
		before_shmem_exit(report, 0);
	}
	if (file->orders->meter[0] != '\0')
		count_for_leader(file->orders);
}

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	obey_leader();
	clients_obey();
}
