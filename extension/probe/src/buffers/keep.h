/*
 * keep.h
 *		What other instruments need of keep.c.
 */
#ifndef SPLAB_KEEP_H
#define SPLAB_KEEP_H

#include "core/probe.h"

extern INTERNAL void keep_map_buffers(void);

#endif							/* SPLAB_KEEP_H */
