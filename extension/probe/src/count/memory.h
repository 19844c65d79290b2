/*
 * memory.h
 *		What the parts of the "memory", "peak" and "holders" meters share.
 *
 * memory.c has the wrappers that count, patch.c and contexts.c put them in
 * place, and callers.c keeps who called them. held.c adds up the memory that
 * is held at one moment, and chunks.c knows who allocated it.
 */
#ifndef SPLAB_COUNT_MEMORY_H
#define SPLAB_COUNT_MEMORY_H

#include "utils/memutils.h"

#include "../../../src/internal.h"
#include "have.h"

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

/* The methods' signatures. Each has an argument called size. */
#ifdef HAVE_ALLOC_FLAGS
#define AND_FLAGS_PARAMETER , int flags
#define AND_FLAGS , flags
#else
#define AND_FLAGS_PARAMETER
#define AND_FLAGS
#endif
#ifdef HAVE_REALLOC_CONTEXT
#define CHUNK_PARAMETERS MemoryContext context, void *pointer
#define CHUNK context, pointer
#else
#define CHUNK_PARAMETERS void *pointer
#define CHUNK pointer
#endif

#define CONTEXT_KINDS 4

/* contexts.c */
extern INTERNAL MemoryContext next_context(MemoryContext at);
extern INTERNAL bool patch_methods(const MemoryContextMethods *wrappers, MemoryContextMethods *real);

typedef enum RequestKind
{
	ALLOCATION,
	COPY,
	REQUEST_KINDS
} RequestKind;

/* callers.c */
extern INTERNAL void callers_begin(unsigned depth);
extern INTERNAL void callers_note(RequestKind kind, Size size, uintptr_t from, const char *frame);
extern INTERNAL void callers_settle(bool keep);
extern INTERNAL uint32 callers_find(RequestKind kind, uintptr_t from, const char *frame);
extern INTERNAL Datum callers_stack(uint32 caller);

#define MAX_CALLER_DEPTH 16

/* chunks.c. It follows the chunks that are allocated between its begin and its end. */
extern INTERNAL void chunks_begin(void (*grown) (int64 bytes));
extern INTERNAL void chunks_end(void);
extern INTERNAL void chunks_end_request(void);

/* Visits each of those chunks that is still allocated. caller is from callers_find(). */
typedef void (*ChunkVisitor) (void *arg, MemoryContext context, uint32 caller, Size size);
extern INTERNAL void chunks_visit(ChunkVisitor visit, void *arg, bool with_this_request);

#endif							/* supported platform */
#endif							/* SPLAB_COUNT_MEMORY_H */
