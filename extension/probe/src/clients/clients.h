/*
 * clients.h
 *		What the backends of pgbench do as they load the probe.
 */
#ifndef SPLAB_CLIENTS_H
#define SPLAB_CLIENTS_H

#include "core/probe.h"

extern INTERNAL void clients_obey(void);

#endif							/* SPLAB_CLIENTS_H */
