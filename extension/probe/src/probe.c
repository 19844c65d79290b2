/*
 * probe.c
 *		What makes splab_probe a loadable module. Each instrument has files
 *		of its own, and none does anything until one of its functions is called.
 */
#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;
