MODULES = threads
PG_CFLAGS = -pthread -Werror
PG_CONFIG ?= pg_config
include $(shell $(PG_CONFIG) --pgxs)
