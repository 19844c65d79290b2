/*
 * workers.c
 *		The orders that a backend gives its parallel workers.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "storage/proc.h"

#include "core/workers.h"

static OrdersFile file;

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

/* In a worker, gives its leader's orders. It is NULL if there are none. */
OrdersFile *
workers_find_orders(void)
{
	if (!IsParallelWorker() || MyProc->lockGroupLeader == NULL ||
		!orders_find(&file, MyProc->lockGroupLeader->pid))
		return NULL;
	return &file;
}
