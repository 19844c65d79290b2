# Writes src/have.h, which says what this server's headers offer.
#
# PG_VERSION_NUM cannot say that: it is the same for a whole development cycle,
# during which a signature may change, and change back.  So each "#ifdef NAME"
# in the module's config/features.c is a test, and NAME is defined if it compiles.
# Include this file after PGXS.  A module may name another's file and some of its tests.

FEATURE_TESTS ?= config/features.c
FEATURES ?= $(shell sed -n 's/^.ifdef //p' $(FEATURE_TESTS))

# Warnings are off, so that -Werror cannot fail a test that should pass.
src/have.h: $(FEATURE_TESTS)
	for feature in $(FEATURES); do \
		if $(CC) $(CFLAGS) $(CPPFLAGS) -w -fsyntax-only -D$$feature $< 2>/dev/null; then \
			echo "#define $$feature 1"; \
		fi; \
	done >$@

$(OBJS) $(OBJS:.o=.bc): src/have.h $(wildcard src/*.h src/*/*.h)
