/*
 * memory.h
 *		What the parts of the "memory" meter share.
 *
 * memory.c has the wrappers that count, patch.c puts them in
 * place, and callers.c keeps who called them.
 */
#ifndef SPLAB_COUNT_MEMORY_H
#define SPLAB_COUNT_MEMORY_H

#include "../../../src/internal.h"

#if defined(__linux__) && defined(__LP64__) && \
	(defined(__x86_64__) || defined(__aarch64__))
#define MEMORY_METER_SUPPORTED 1

/* A library function, and what is to be called in its place. */
typedef struct Interposer
{
	const char *name;
	void	   *wrapper;
	bool		server_only;	/* leave the calls that libraries make */
} Interposer;

/* patch.c. These return false if a page could not be written. */
extern INTERNAL bool patch_word(void **word, void *value);
extern INTERNAL bool patch_imports(const Interposer *interposers, int count);
extern INTERNAL void patch_undo(void);

typedef enum RequestKind
{
	ALLOCATION,
	COPY,
	REQUEST_KINDS
} RequestKind;

/* callers.c */
extern INTERNAL void callers_begin(void);
extern INTERNAL void callers_note(RequestKind kind, Size size, uintptr_t from, const char *frame);
extern INTERNAL void callers_settle(bool keep);

#endif							/* supported platform */
#endif							/* SPLAB_COUNT_MEMORY_H */
