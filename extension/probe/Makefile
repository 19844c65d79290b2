# splab_probe: the instruments that splab runs inside a backend. They are kept
# apart from spi_test, which is meant to be read.

MODULE_big = splab_probe
EXTENSION = splab_probe
DATA = splab_probe--1.0.sql
PGFILEDESC = "splab_probe - sample and count from inside a backend"
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))
EXTRA_CLEAN = src/have.h src/syscall_names.inc

REGRESS = count evict held keep memory places privileges sampler together
REGRESS_OPTS = --load-extension=splab_probe

# Before glibc 2.34 the POSIX timers, dlopen() and threads had libraries of their own.
ifeq ($(shell uname -s),Linux)
SHLIB_LINK += -lrt -ldl -pthread
# The private unwinder; src/sampler/unwind.c gives the reasons.
ifneq ($(filter x86_64 aarch64,$(shell uname -m)),)
SHLIB_LINK += -static-libgcc -Wl,--wrap=dl_iterate_phdr -Wl,--wrap=abort
endif
endif

# Some hooks run for each row. Unaligned, they cost up to three times as much, by luck.
PG_CFLAGS = -falign-functions=64

PG_CPPFLAGS = -Isrc

PG_CONFIG ?= pg_config
PGXS := $(shell "$(PG_CONFIG)" --pgxs)
include $(PGXS)
include ../config/features.mk

# System calls differ by architecture, so their names come from its headers.
src/count/syscall.o src/count/syscall.bc: src/syscall_names.inc
src/syscall_names.inc:
	echo '#include <sys/syscall.h>' | $(CC) $(CPPFLAGS) -E -dM - | \
		sed -n -e '/__NR_syscalls /d' -e 's/^#define __NR_\([a-z0-9_]*\) .*/{__NR_\1, "\1"},/p' > $@
