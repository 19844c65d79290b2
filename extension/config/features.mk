# Writes src/have.h, which says what this server's headers offer.
#
# PG_VERSION_NUM cannot say that: it is the same for a whole development cycle,
# during which a signature may change, and change back.  So each "#ifdef NAME"
# in the module's config/features.c is a test, and NAME is defined if it compiles.
# Include this file after PGXS.

FEATURES := $(shell sed -n 's/^.ifdef //p' config/features.c)

# Warnings are off, so that -Werror cannot fail a test that should pass.
src/have.h: config/features.c
	for feature in $(FEATURES); do \
		if $(CC) $(CFLAGS) $(CPPFLAGS) -w -fsyntax-only -D$$feature $< 2>/dev/null; then \
			echo "#define $$feature 1"; \
		fi; \
	done >$@

$(OBJS) $(OBJS:.o=.bc): src/have.h $(wildcard src/*.h)
