/*
 * chunks.c
 *		Follows each chunk of a memory context, from its allocation until it is freed.
 *
 * A table has an entry for each address that a chunk or a context has had. The
 * next chunk at an address takes over its entry, so none is ever removed. A
 * reset frees a context's chunks all at once. It only raises the context's
 * epoch, and a chunk from an earlier epoch counts as freed.
 */
#include "postgres.h"

#include "core/probe.h"
#include "count/memory.h"

#ifdef MEMORY_METER_SUPPORTED

#include <sys/mman.h>

/* Once the table is full, chunks at other addresses are left out. */
#define MAX_ENTRIES (1 << 20)
#define BUCKETS (2 * MAX_ENTRIES)

/* A context's key is odd, as its address may later be that of a chunk. */
#define CONTEXT_KEY(context) ((uintptr_t) (context) + 1)
#define CONTEXT_AT(key) ((MemoryContext) ((key) - 1))

typedef struct Entry
{
	uintptr_t	key;
	Size		size;			/* for a context, that of its chunks */
	uint32		epoch;
	/* The rest is for a chunk. */
	uint32		request;		/* in which it was allocated */
	uint32		context;		/* its context's entry, or 0 once it is freed */
	uint32		caller;
} Entry;

/* Entry 0 is not used. */
typedef struct Table
{
	void		(*grown) (int64 bytes);
	int64		bytes;			/* of all the chunks that are still allocated */
	uint32		request;		/* the present one */
	uint32		last;
	uint32		buckets[BUCKETS];
	Entry		entries[MAX_ENTRIES];
} Table;

static Table *table;			/* NULL unless all the wrappers are in place */
static MemoryContextMethods real_methods[CONTEXT_KINDS];

/* The index of a key's entry, or 0 if it has none and gets none. */
static uint32
find_entry(uintptr_t key, bool add)
{
	uint32		i = (key * UINT64CONST(0x9E3779B97F4A7C15)) >> 32;
	uint32	   *bucket;

	if (table == NULL)
		return 0;
	do
		bucket = &table->buckets[i++ % BUCKETS];
	while (*bucket != 0 && table->entries[*bucket].key != key);
	if (*bucket == 0 && add && table->last + 1 < MAX_ENTRIES)
	{
		*bucket = ++table->last;
		table->entries[*bucket].key = key;
	}
	return *bucket;
}

static bool
is_allocated(const Entry *chunk)
{
	return chunk->context != 0 && chunk->epoch == table->entries[chunk->context].epoch;
}

static void
note_chunk(void *pointer, MemoryContext context, Size size, uintptr_t from, const char *frame)
{
	uint32		owner = find_entry(CONTEXT_KEY(context), true);
	uint32		found = find_entry((uintptr_t) pointer, true);
	Entry	   *chunk;

	if (owner == 0 || found == 0)
		return;
	chunk = &table->entries[found];
	chunk->size = size;
	chunk->epoch = table->entries[owner].epoch;
	chunk->request = table->request;
	chunk->context = owner;
	chunk->caller = callers_find(ALLOCATION, from, frame);
	table->entries[owner].size += size;
	table->grown(table->bytes += size);
}

static void
note_free(void *pointer)
{
	uint32		found = find_entry((uintptr_t) pointer, false);
	Entry	   *chunk;

	if (found == 0 || !is_allocated(&table->entries[found]))
		return;
	chunk = &table->entries[found];
	table->bytes -= chunk->size;
	table->entries[chunk->context].size -= chunk->size;
	chunk->context = 0;
}

static void
note_reset(MemoryContext context)
{
	uint32		found = find_entry(CONTEXT_KEY(context), false);

	if (found == 0)
		return;
	table->bytes -= table->entries[found].size;
	table->entries[found].size = 0;
	table->entries[found].epoch++;
}

#define NOTE_CHUNK(pointer, context, size) \
	note_chunk(pointer, context, size, (uintptr_t) __builtin_return_address(0), __builtin_dwarf_cfa())

/* A method is not always told its context, so each kind has wrappers of its own. */
#define DEFINE_WRAPPERS(kind) \
static void * \
alloc_##kind(MemoryContext context, Size size AND_FLAGS_PARAMETER) \
{ \
	void	   *chunk = real_methods[kind].alloc(context, size AND_FLAGS); \
	if (chunk != NULL) \
		NOTE_CHUNK(chunk, context, size); \
	return chunk; \
} \
static void * \
realloc_##kind(CHUNK_PARAMETERS, Size size AND_FLAGS_PARAMETER) \
{ \
	void	   *chunk = real_methods[kind].realloc(CHUNK, size AND_FLAGS); \
	if (chunk == NULL) \
		return NULL; \
	note_free(pointer); \
	NOTE_CHUNK(chunk, GetMemoryChunkContext(chunk), size); \
	return chunk; \
} \
static void \
free_##kind(CHUNK_PARAMETERS) \
{ \
	note_free(pointer); \
	real_methods[kind].free_p(CHUNK); \
} \
static void \
reset_##kind(MemoryContext context) \
{ \
	note_reset(context); \
	real_methods[kind].reset(context); \
} \
static void \
delete_##kind(MemoryContext context) \
{ \
	note_reset(context); \
	real_methods[kind].delete_context(context); \
}
#define WRAPPERS(kind) \
	{.alloc = alloc_##kind, .realloc = realloc_##kind, .free_p = free_##kind, \
	 .reset = reset_##kind, .delete_context = delete_##kind}

DEFINE_WRAPPERS(0)
DEFINE_WRAPPERS(1)
DEFINE_WRAPPERS(2)
DEFINE_WRAPPERS(3)

static const MemoryContextMethods wrappers[CONTEXT_KINDS] = {WRAPPERS(0), WRAPPERS(1), WRAPPERS(2), WRAPPERS(3)};

/* grown is told the bytes of all the followed chunks after each allocation, and must not allocate. */
void
chunks_begin(void (*grown) (int64 bytes))
{
	Table	   *empty;

	callers_begin(MAX_CALLER_DEPTH);
	empty = probe_map(sizeof(Table));
	empty->grown = grown;
	if (patch_methods(wrappers, real_methods))
		table = empty;
	else
		munmap(empty, sizeof(Table));
}

/* The wrappers do nothing from now on, and patch_undo() takes them away. */
void
chunks_end(void)
{
	if (table != NULL)
		munmap(table, sizeof(Table));
	table = NULL;
}

void
chunks_end_request(void)
{
	if (table != NULL)
		table->request++;
}

void
chunks_visit(ChunkVisitor visit, void *arg, bool with_this_request)
{
	for (uint32 i = 1; table != NULL && i <= table->last; i++)
	{
		const Entry *chunk = &table->entries[i];

		if (is_allocated(chunk) && (with_this_request || chunk->request != table->request))
			visit(arg, CONTEXT_AT(table->entries[chunk->context].key), chunk->caller, chunk->size);
	}
}

#endif							/* MEMORY_METER_SUPPORTED */
