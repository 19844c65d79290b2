/*
 * orders.h
 *		A file through which one backend has other processes measure themselves.
 *
 * They all map its beginning, which has the orders, and each appends its report.
 * It is in the data directory, since a module that is loaded late has no shared
 * memory that another process could find in every version.
 */
#ifndef SPLAB_ORDERS_H
#define SPLAB_ORDERS_H

#include "lib/stringinfo.h"

#include "core/probe.h"

/* Room for one counter per system call number, on every port but MIPS. */
#define COUNT_SLOTS 1024

/* Running totals at one instant. Each meter lays out the slots its own way. */
typedef struct Reading
{
	int64		slot[COUNT_SLOTS];
} Reading;

typedef struct Orders
{
	int32		period_us;		/* 0 for no sampling */

	/*
	 * For workers, counts places_start() since the last report. For clients,
	 * says whether their ticks are kept.
	 */
	int32		window;
	uint32		place;			/* the leader's, when it last could have launched any */

	char		meter[NAMEDATALEN]; /* empty for no counting */
	int64		counting;		/* workers that have begun, and not added theirs */
	Reading		counted;
} Orders;

typedef struct OrdersFile
{
	Orders	   *orders;			/* NULL until it is open */
	int			descriptor;
	char		path[MAXPGPATH];
} OrdersFile;

/* A file is known by a number, such as its maker's process id. It goes when its maker does. */
extern INTERNAL Orders *orders_give(OrdersFile *file, int number);
extern INTERNAL bool orders_find(OrdersFile *file, int number);
extern INTERNAL void orders_add_report(OrdersFile *file, StringInfo report);
extern INTERNAL void orders_take_reports(OrdersFile *file, StringInfo reports);

#endif							/* SPLAB_ORDERS_H */
