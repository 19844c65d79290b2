# splab_guard: keeps the work of splab's private clusters inside them. It works only
# in shared_preload_libraries.

MODULE_big = splab_guard
PGFILEDESC = "splab_guard - refuse writes that leave the cluster"
OBJS = src/guard.o src/guard_dblink.o
EXTRA_CLEAN = src/have.h

# It uses the probe's hooks.h, and so needs two of the probe's tests.
FEATURE_TESTS = ../probe/config/features.c
FEATURES = HAVE_QUERY_COMPLETION HAVE_UTILITY_READ_ONLY
PG_CPPFLAGS = -Isrc

PG_CONFIG ?= pg_config
PGXS := $(shell "$(PG_CONFIG)" --pgxs)
include $(PGXS)
include ../config/features.mk
