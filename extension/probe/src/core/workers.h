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

#include "core/orders.h"

/* workers.c */
extern INTERNAL Orders *workers_orders(void);
extern INTERNAL void workers_launch_from(uint32 place);
extern INTERNAL void workers_take_reports(StringInfo reports);
extern INTERNAL OrdersFile *workers_find_orders(void);

#endif							/* SPLAB_WORKERS_H */
