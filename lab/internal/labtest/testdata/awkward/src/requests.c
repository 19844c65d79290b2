/* Allocations and copies whose numbers are known. */
#include "postgres.h"

#include <alloca.h>

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#define KEPT_APART __attribute__((noipa))

PG_FUNCTION_INFO_V1(request);
PG_FUNCTION_INFO_V1(wander);
PG_FUNCTION_INFO_V1(alloc_method);

Datum
alloc_method(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64((intptr_t) TopMemoryContext->methods->alloc);
}

/* The probe has a function of this name too. */
bool		patch_word(void **word, void *value);

bool
patch_word(void **word, void *value)
{
	return true;
}

static KEPT_APART void *
ask_plain(void)
{
	return palloc(48);
}

static KEPT_APART void *
ask_zeroed(void)
{
	return palloc0(48);
}

static KEPT_APART void *
ask_more(void *chunk)
{
	return repalloc(chunk, 200);
}

/* Its last act is a call, which becomes a jump. */
static KEPT_APART __attribute__((optimize("optimize-sibling-calls"))) void
ask_copy(char *to, const char *from, size_t size)
{
	memcpy(to, from, size);
	memmove(to, to + 1, size);
}

/* Its frame has another size at each call. */
static KEPT_APART void
ask_in_varying_frame(int i)
{
	volatile char *room = alloca(16 + i % 7 * 64);

	room[0] = 0;
	ask_plain();
}

static MemoryContext
create_context(const char *kind)
{
	MemoryContext parent = CurrentMemoryContext;

	if (strcmp(kind, "slab") == 0)
		return SlabContextCreate(parent, "test", SLAB_DEFAULT_BLOCK_SIZE, 48);
	if (strcmp(kind, "generation") == 0)
#if PG_VERSION_NUM >= 150000
		return GenerationContextCreate(parent, "test", ALLOCSET_DEFAULT_SIZES);
#else
		return GenerationContextCreate(parent, "test", SLAB_DEFAULT_BLOCK_SIZE);
#endif
#if PG_VERSION_NUM >= 170000
	if (strcmp(kind, "bump") == 0)
		return BumpContextCreate(parent, "test", ALLOCSET_DEFAULT_SIZES);
#endif
	return AllocSetContextCreate(parent, "test", ALLOCSET_DEFAULT_SIZES);
}

/*
 * Each time: a context, two allocations of 48 bytes, a third of 200 where the
 * kind can grow a chunk, and two copies of 30. Every tenth context is kept.
 */
Datum
request(PG_FUNCTION_ARGS)
{
	char	   *kind = text_to_cstring(PG_GETARG_TEXT_PP(0));

	for (int i = 0; i < PG_GETARG_INT32(1); i++)
	{
		MemoryContext context = create_context(kind);
		MemoryContext caller = MemoryContextSwitchTo(context);
		char	   *chunk = ask_plain();

		ask_copy(chunk, ask_zeroed(), 30);
		if (strcmp(kind, "slab") != 0 && strcmp(kind, "bump") != 0)
			ask_more(chunk);
		MemoryContextSwitchTo(caller);
		if (i % 10 == 0)
			MemoryContextSetParent(context, TopMemoryContext);
		else
			MemoryContextDelete(context);
	}
	PG_RETURN_VOID();
}

static volatile int turns[8];

/* Takes one of eight calls at each depth, so that every path is another stack. */
static KEPT_APART void
descend(uint32 path, int depth)
{
#define TURN(n) if (path % 8 == n) { descend(path / 8, depth - 1); turns[n]++; }
	if (depth == 0)
	{
		pfree(palloc(8));
		return;
	}
	TURN(0) TURN(1) TURN(2) TURN(3) TURN(4) TURN(5) TURN(6) TURN(7)
}

Datum
wander(PG_FUNCTION_ARGS)
{
	for (int i = 0; i < PG_GETARG_INT32(0); i++)
	{
		ask_in_varying_frame(i);
		descend(i, 6);
	}
	PG_RETURN_VOID();
}
