/*
 * held.c
 *		The memory that a backend holds, by the names of its contexts.
 *
 * A census adds that up at one moment. The "peak" meter takes a census whenever
 * the server has an eighth more from malloc() than at the last one. That costs
 * little, as a context calls malloc() only for whole blocks. The "holders" meter
 * goes by the bytes of the chunks instead. It follows each of those, which is
 * slower, so that a census can say who allocated the memory.
 * Neither meter has counts: count_held() gives what they found.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/probe.h"
#include "count/count.h"
#include "count/memory.h"

PG_FUNCTION_INFO_V1(count_held);

#ifdef MEMORY_METER_SUPPORTED

#include <malloc.h>
#include <pthread.h>

/* Once a census is full, other rows are left out. */
#define MAX_ROWS (1 << 14)
#define BUCKETS (2 * MAX_ROWS)

/* The caller of a row that is for whole contexts. */
#define NO_CALLER PG_UINT32_MAX

/* The bytes at which a window takes its first census. */
#define LEAST_PEAK (64 * 1024)

typedef struct Row
{
	char		context[NAMEDATALEN];
	uint32		caller;
	int64		count;			/* of contexts, or of chunks */
	int64		bytes;
	int64		used_bytes;
} Row;

typedef struct Census
{
	uint32		nrows;
	uint16		buckets[BUCKETS];	/* a row's index plus 1, or 0 */
	Row			rows[MAX_ROWS];
} Census;

static Census *present;
static Census *peak;

static bool watching;
static pthread_t backend;
static int64 malloced;			/* since the window began, less what was freed */
static int64 next_census;

/* A hash table's context is known by the table's name, as in the server's own reports. */
static const char *
name_of(MemoryContext context)
{
	return context->ident != NULL && strcmp(context->name, "dynahash") == 0 ? context->ident : context->name;
}

static void
add_to_row(Census *census, MemoryContext context, uint32 caller, Size bytes, Size used_bytes)
{
	const char *name = name_of(context);
	Row			key = {.caller = caller};
	uint32		hash = caller * 0x9E3779B1;

	/* ASCII is valid in every encoding. */
	for (int i = 0; i < NAMEDATALEN - 1 && name[i] != '\0'; i++)
	{
		key.context[i] = name[i] >= ' ' && name[i] <= '~' ? name[i] : '?';
		hash = hash * 31 + key.context[i];
	}
	for (;; hash++)
	{
		uint16	   *bucket = &census->buckets[hash % BUCKETS];
		Row		   *row;

		if (*bucket == 0 && census->nrows == MAX_ROWS)
			return;
		if (*bucket == 0)
		{
			census->rows[census->nrows++] = key;
			*bucket = census->nrows;
		}
		row = &census->rows[*bucket - 1];
		if (row->caller == caller && strcmp(row->context, key.context) == 0)
		{
			row->count++;
			row->bytes += bytes;
			row->used_bytes += used_bytes;
			return;
		}
	}
}

static void
add_chunk(void *census, MemoryContext context, uint32 caller, Size size)
{
	add_to_row(census, context, caller, size, size);
}

/* This allocates nothing, so that it can run within an allocation. */
static void
take_census(Census *census)
{
	census->nrows = 0;
	memset(census->buckets, 0, sizeof(census->buckets));
	for (MemoryContext at = TopMemoryContext; at != NULL; at = next_context(at))
	{
		MemoryContextCounters space = {0};

#ifdef HAVE_STATS_TO_STDERR
		at->methods->stats(at, NULL, NULL, &space, false);
#else
		at->methods->stats(at, NULL, NULL, &space);
#endif
		add_to_row(census, at, NO_CALLER, space.totalspace, space.totalspace - space.freespace);
	}
	/* The request that asks for the present census is no part of what is measured. */
	chunks_visit(add_chunk, census, census == peak);
}

static void
note_level(int64 bytes)
{
	if (bytes < next_census)
		return;
	next_census = bytes + bytes / 8;
	take_census(peak);
}

/* A library may have threads, and may have kept a wrapper's address. */
static bool
is_watched(void)
{
	return watching && pthread_equal(pthread_self(), backend);
}

/* A context is whole when it calls malloc(). It is not when it calls realloc() or free(). */
static void *
watched_malloc(size_t size)
{
	void	   *block = malloc(size);

	if (is_watched())
		note_level(malloced += malloc_usable_size(block));
	return block;
}

static void *
watched_realloc(void *block, size_t size)
{
	int64		before = malloc_usable_size(block);
	void	   *resized = realloc(block, size);

	if (is_watched() && resized != NULL)
		malloced += (int64) malloc_usable_size(resized) - before;
	return resized;
}

static void
watched_free(void *block)
{
	if (is_watched())
		malloced -= malloc_usable_size(block);
	free(block);
}

static const Interposer interposers[] = {
	{"malloc", watched_malloc, true},
	{"realloc", watched_realloc, true},
	{"free", watched_free, true},
};

static void
map_censuses(void)
{
	if (present != NULL)
		return;
	present = probe_map(2 * sizeof(Census));
	peak = present + 1;
}

static void
forget_peak(void)
{
	map_censuses();
	peak->nrows = 0;
	next_census = LEAST_PEAK;
}

static void
peak_start(void)
{
	forget_peak();
	malloced = 0;
	backend = pthread_self();
	watching = patch_imports(interposers, lengthof(interposers));
}

static void
holders_start(void)
{
	forget_peak();
	chunks_begin(note_level);
}

static void
held_stop(void)
{
	watching = false;
	chunks_end();
	patch_undo();
}

static void
emit_census(const Census *census)
{
	for (uint32 i = 0; i < census->nrows; i++)
	{
		Row			row = census->rows[i];
		bool		nulls[] = {false, false, false, false, row.caller == NO_CALLER};
		Datum		values[lengthof(nulls)] = {
			CStringGetTextDatum(row.context), Int64GetDatum(row.count), Int64GetDatum(row.bytes),
			Int64GetDatum(row.used_bytes), row.caller == NO_CALLER ? 0 : callers_stack(row.caller)
		};

		count_put_row(values, nulls);
	}
}

#else							/* !MEMORY_METER_SUPPORTED */

static void
peak_start(void)
{
}

static void
holders_start(void)
{
}

static void
held_stop(void)
{
}

#endif							/* MEMORY_METER_SUPPORTED */

static void
held_read(Reading *now)
{
#ifdef MEMORY_METER_SUPPORTED
	chunks_end_request();
#endif
}

static void
report_nothing(const Reading *before, const Reading *after)
{
}

const Meter peak_meter = {"peak", peak_start, held_read, held_stop, report_nothing};
const Meter holders_meter = {"holders", holders_start, held_read, held_stop, report_nothing};

Datum
count_held(PG_FUNCTION_ARGS)
{
	probe_require_superuser();
	count_begin_rows(fcinfo);
#ifdef MEMORY_METER_SUPPORTED
	map_censuses();
	if (!PG_GETARG_BOOL(0))
		take_census(present);
	emit_census(PG_GETARG_BOOL(0) ? peak : present);
#endif
	return (Datum) 0;
}
