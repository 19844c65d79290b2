# An extension with the habits that make real ones hard to build.
MODULE_big = awkward
OBJS = src/awkward.o src/requests.o
EXTENSION = awkward
DATA = awkward--1.0--1.1.sql
DATA_built = awkward--1.0.sql
PG_CPPFLAGS = -DFROM_MAKEFILE=40
PG_CFLAGS = -fno-optimize-sibling-calls

# There is no PG_CONFIG to override.
PGXS := $(shell pg_config --pgxs)
include $(PGXS)

awkward--1.0.sql: awkward.sql.in
	sed 's|@DATADIR@|$(datadir)|' $< >$@

# This forgets DESTDIR.
install: install-data
install-data:
	echo 'from the data file' >$(datadir)/extension/awkward.data
	echo 'a header' >$(includedir_server)/awkward.h

# An earlier build has left this, and `make clean` does not know of it.
src/awkward.o: src/flag.h
src/flag.h: flag.in
	cp $< $@
