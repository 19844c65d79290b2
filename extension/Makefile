# spi_test builds with PGXS: make install installcheck [PG_CONFIG=...]

MODULE_big = spi_test
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c)))
PGFILEDESC = "spi_test - one job done every way, to show what SPI costs"

EXTENSION = spi_test
DATA = spi_test--1.0.sql
EXTRA_CLEAN = src/have.h

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=spi_test

# SQL rounds after the multiplication and again after the addition. A fused
# multiply-add would round once, and give another answer.
override PG_CFLAGS += -ffp-contract=off
# A call turned into a jump would hide its caller from profiles.
override PG_CFLAGS += -fno-optimize-sibling-calls

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
include config/features.mk
