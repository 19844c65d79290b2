/*
 * memory.c
 *		The "memory" meter: allocations, memory contexts and copies.
 *
 * Every palloc() and its like ends in a call through the table of methods of
 * its kind of context, and every memcpy() that the compiler has not inlined in
 * a call through a word that the loader set. While the meter runs, those lead
 * to wrappers that count, and afterwards to the real functions again.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "count/count.h"
#include "count/memory.h"

enum
{
	ALLOCATIONS,
	ALLOCATED_BYTES,
	CONTEXTS_CREATED,
	MEMCPY_CALLS,
	MEMCPY_BYTES,
	MEMORY_COUNTS
};

static const char *const names[MEMORY_COUNTS] = {
	[ALLOCATIONS] = "allocations",
	[ALLOCATED_BYTES] = "allocated_bytes",
	[CONTEXTS_CREATED] = "contexts_created",
	[MEMCPY_CALLS] = "memcpy_calls",
	[MEMCPY_BYTES] = "memcpy_bytes",
};

#ifdef MEMORY_METER_SUPPORTED

#include <dlfcn.h>
#include <pthread.h>

/* Enough frames to get from a dynahash's allocation out to who used the table. */
#define CALLER_DEPTH 8

static MemoryContextMethods real_methods[CONTEXT_KINDS];

static int64 calls[REQUEST_KINDS];
static int64 bytes[REQUEST_KINDS];
static int64 contexts_deleted;

static volatile bool counting;
static bool window_open;
static bool patched;			/* all that should be */
static pthread_t backend;

static void
count_request(RequestKind kind, Size size, uintptr_t from, const char *frame)
{
	/* A library may have threads, and may have kept a wrapper's address. */
	if (!pthread_equal(pthread_self(), backend) || !counting)
		return;
	counting = false;			/* a signal's handler may copy too */
	calls[kind]++;
	bytes[kind] += size;
	callers_note(kind, size, from, frame);
	counting = true;
}

#define COUNT(kind, size) \
	count_request(kind, size, (uintptr_t) __builtin_return_address(0), __builtin_dwarf_cfa())

/* A method is not always told its context, so each kind has wrappers of its own. */
#define DEFINE_WRAPPERS(kind) \
static void * \
alloc_##kind(MemoryContext context, Size size AND_FLAGS_PARAMETER) \
{ \
	COUNT(ALLOCATION, size); \
	return real_methods[kind].alloc(context, size AND_FLAGS); \
} \
static void * \
realloc_##kind(CHUNK_PARAMETERS, Size size AND_FLAGS_PARAMETER) \
{ \
	COUNT(ALLOCATION, size); \
	return real_methods[kind].realloc(CHUNK, size AND_FLAGS); \
} \
static void \
delete_##kind(MemoryContext context) \
{ \
	contexts_deleted++; \
	real_methods[kind].delete_context(context); \
}
#define WRAPPERS(kind) {.alloc = alloc_##kind, .realloc = realloc_##kind, .delete_context = delete_##kind}

DEFINE_WRAPPERS(0)
DEFINE_WRAPPERS(1)
DEFINE_WRAPPERS(2)
DEFINE_WRAPPERS(3)

static const MemoryContextMethods wrappers[CONTEXT_KINDS] = {WRAPPERS(0), WRAPPERS(1), WRAPPERS(2), WRAPPERS(3)};

/* This serves for memcpy() too, as in glibc they are one routine. */
static void *
copy(void *to, const void *from, size_t size)
{
	COUNT(COPY, size);
	return memmove(to, from, size);
}

/* What _FORTIFY_SOURCE makes of a copy to an object of known size. */
static void *
copy_checked(void *to, const void *from, size_t size, size_t room)
{
	if (size > room)
		abort();
	COUNT(COPY, size);
	return memmove(to, from, size);
}

static void *load_library(const char *file, int mode);

static const Interposer interposers[] = {
	{"memcpy", copy},
	{"memmove", copy},
	{"__memcpy_chk", copy_checked},
	{"__memmove_chk", copy_checked},
	/* A library's own dlopen() searches that library's paths, so it must stay the caller. */
	{"dlopen", load_library, true},
};

/* A backend that could not be warmed loads its modules within the window. */
static void *
load_library(const char *file, int mode)
{
	void	   *library = dlopen(file, mode);

	if (library != NULL)
		patched &= patch_imports(interposers, lengthof(interposers));
	return library;
}

static void
memory_start(void)
{
	callers_begin(CALLER_DEPTH);
	patched = patch_imports(interposers, lengthof(interposers));
	patched &= patch_methods(wrappers, real_methods);
	backend = pthread_self();
	window_open = false;
	counting = true;
}

static int64
count_live_contexts(void)
{
	int64		count = 0;

	for (MemoryContext at = TopMemoryContext; at != NULL; at = next_context(at))
		count++;
	return count;
}

static void
memory_read(Reading *now)
{
	counting = false;
	now->slot[ALLOCATIONS] = calls[ALLOCATION];
	now->slot[ALLOCATED_BYTES] = bytes[ALLOCATION];
	/* No method creates a context. But each that was made is still there, or was deleted. */
	now->slot[CONTEXTS_CREATED] = count_live_contexts() + contexts_deleted;
	now->slot[MEMCPY_CALLS] = calls[COPY];
	now->slot[MEMCPY_BYTES] = bytes[COPY];
	callers_settle(window_open);
	window_open = true;
	counting = true;
}

static void
memory_stop(void)
{
	counting = false;
	patch_undo();
}

static const char *
memory_obstacle(void)
{
	return patched ? NULL : "the system does not let a backend change its own tables of functions";
}

#else							/* !MEMORY_METER_SUPPORTED */

static void
memory_start(void)
{
}

static void
memory_read(Reading *now)
{
}

static void
memory_stop(void)
{
}

static const char *
memory_obstacle(void)
{
	return "allocations and copies are counted only on Linux, on x86-64 or arm64; use --pg docker:18";
}

#endif							/* MEMORY_METER_SUPPORTED */

static void
memory_report(const Reading *before, const Reading *after)
{
	const char *obstacle = memory_obstacle();

	for (int i = 0; i < MEMORY_COUNTS; i++)
	{
		if (obstacle != NULL)
			count_emit_missing(names[i], obstacle);
		else
			count_emit(names[i], after->slot[i] - before->slot[i]);
	}
}

static bool
memory_failed(void)
{
	return memory_obstacle() != NULL;
}

const Meter memory_meter = {"memory", memory_start, memory_read, memory_stop, memory_report, memory_failed};
