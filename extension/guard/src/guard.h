/*
 * guard.h
 *		What the two parts of splab_guard share.
 */
#ifndef SPLAB_GUARD_H
#define SPLAB_GUARD_H

#include "../../src/internal.h"

extern INTERNAL void guard_refuse(const char *message);

#endif							/* SPLAB_GUARD_H */
