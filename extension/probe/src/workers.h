/*
 * workers.h
 *		How a backend has its parallel workers sample and count themselves.
 *
 * A worker loads every module that its leader has, whatever it was launched for.
 * As it loads the probe, it looks for a file with its leader's orders. It adds its
 * counts to those, and appends its profile to the file, before it exits. A leader
 * does not end its statement until then.
 */
#ifndef SPLAB_WORKERS_H
#define SPLAB_WORKERS_H

#include "lib/stringinfo.h"

#include "count.h"

/* The beginning of the file, which they all map. */
typedef struct Orders
{
	int32		period_us;		/* 0 for no sampling */
	int32		window;			/* counts places_start() since the last report */
	uint32		place;			/* the leader's, when it last could have launched any */

	char		meter[NAMEDATALEN]; /* empty for no counting */
	int64		counting;		/* workers that have begun, and not added theirs */
	Reading		counted;
} Orders;

/* workers.c */
extern INTERNAL Orders *workers_orders(void);
extern INTERNAL void workers_launch_from(uint32 place);
extern INTERNAL void workers_take_reports(StringInfo reports);
extern INTERNAL void workers_obey(void);
extern INTERNAL void workers_add_report(StringInfo report);

/* workers_sample.c and count.c */
extern INTERNAL void workers_sample(const Orders *orders);
extern INTERNAL void workers_count(Orders *orders);

#endif							/* SPLAB_WORKERS_H */
