/*
 * keep.c
 *		Lists the pages in shared buffers, and reads them in again after a
 *		restart, or for a copy of their database. Also warms them for pgbench.
 *
 * pg_buffercache and pg_prewarm do this between them, but a server need not
 * have contrib, and pg_prewarm must be connected to each database in turn.
 * A list locks nothing, so no relation may be dropped meanwhile.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/transam.h"
#include "access/xlogutils.h"
#include "catalog/pg_class.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "storage/smgr.h"
#include "utils/rel.h"

#include "buffers/keep.h"
#include "have.h"

#ifdef HAVE_VARATT_H
#include "varatt.h"
#endif

#if defined(HAVE_TAG_RNODE)
#define RelFileLocator RelFileNode
#define dbOid dbNode
#define TAG_FILE(tag) ((tag)->rnode)
#elif defined(HAVE_TAG_RLOCATOR)
#define TAG_FILE(tag) ((tag)->rlocator)
#else
#define TAG_FILE(tag) BufTagGetRelFileLocator(tag)
#endif

/* InvalidBackendId, which became INVALID_PROC_NUMBER. */
#define NOT_TEMPORARY (-1)

/* Pages that follow each other in one fork. */
typedef struct PageRun
{
	RelFileLocator file;
	int32		fork;
	int32		permanent;
	BlockNumber first;
	BlockNumber count;
} PageRun;

static int
compare_forks(const PageRun *a, const PageRun *b)
{
	return memcmp(a, b, offsetof(PageRun, first));
}

static int
compare_runs(const void *left, const void *right)
{
	const PageRun *a = left;
	const PageRun *b = right;
	int			order = compare_forks(a, b);

	return order != 0 ? order : (a->first > b->first) - (a->first < b->first);
}

PG_FUNCTION_INFO_V1(list_buffers);

/* The databases that initdb made are of no interest, but the shared catalogs are. */
static bool
is_wanted(Oid of_page, Oid wanted)
{
	if (wanted != InvalidOid)
		return of_page == wanted;
	return of_page == InvalidOid || of_page >= FirstNormalObjectId;
}

/* The argument is a database, or 0 for all. */
Datum
list_buffers(PG_FUNCTION_ARGS)
{
	Oid			database = PG_GETARG_OID(0);
	bytea	   *list;
	PageRun    *runs;
	int			pages = 0;
	int			merged = 0;

	probe_require_superuser();
	list = palloc(VARHDRSZ + (Size) NBuffers * sizeof(PageRun));
	runs = (PageRun *) VARDATA(list);
	for (int i = 0; i < NBuffers; i++)
	{
		BufferDesc *buffer = GetBufferDescriptor(i);
		uint64		state = LockBufHdr(buffer);
		PageRun		page = {TAG_FILE(&buffer->tag), buffer->tag.forkNum,
		(state & BM_PERMANENT) != 0, buffer->tag.blockNum, 1};

#ifdef HAVE_UNLOCK_WITH_STATE
		UnlockBufHdr(buffer, state);
#else
		UnlockBufHdr(buffer);
#endif
		if ((state & BM_VALID) && is_wanted(page.file.dbOid, database))
			runs[pages++] = page;
	}

	qsort(runs, pages, sizeof(PageRun), compare_runs);
	for (int i = 0; i < pages; i++)
	{
		PageRun    *last = &runs[Max(merged - 1, 0)];

		if (merged > 0 && compare_forks(last, &runs[i]) == 0 &&
			last->first + last->count == runs[i].first)
			last->count++;
		else
			runs[merged++] = runs[i];
	}
	SET_VARSIZE(list, VARHDRSZ + merged * sizeof(PageRun));
	PG_RETURN_BYTEA_P(list);
}

/* Reads those of the pages that still exist, and returns their number. */
static int64
load_run(const PageRun *run)
{
	SMgrRelation storage = smgropen(run->file, NOT_TEMPORARY);
	BlockNumber end;
	Relation	relation;

	if (run->fork < 0 || run->fork > MAX_FORKNUM || !smgrexists(storage, run->fork))
		return 0;
	end = Min(run->first + run->count, smgrnblocks(storage, run->fork));

	relation = CreateFakeRelcacheEntry(run->file);
	if (!run->permanent)
		relation->rd_rel->relpersistence = RELPERSISTENCE_UNLOGGED;
	for (BlockNumber block = run->first; block < end; block++)
	{
		CHECK_FOR_INTERRUPTS();
		ReleaseBuffer(ReadBufferExtended(relation, run->fork, block, RBM_NORMAL, NULL));
	}
	FreeFakeRelcacheEntry(relation);
	return end > run->first ? end - run->first : 0;
}

PG_FUNCTION_INFO_V1(load_buffers);

/* The second argument is the database to read the pages of, or 0 for their own. */
Datum
load_buffers(PG_FUNCTION_ARGS)
{
	bytea	   *list = PG_GETARG_BYTEA_P(0);
	Oid			database = PG_GETARG_OID(1);
	PageRun    *runs = (PageRun *) VARDATA(list);
	int			count = (VARSIZE(list) - VARHDRSZ) / sizeof(PageRun);
	int64		loaded = 0;

	probe_require_superuser();
#if PG_VERSION_NUM < 130000 && defined(USE_ASSERT_CHECKING)
	count = 0;					/* CreateFakeRelcacheEntry() asserts recovery */
#endif
	for (int i = 0; i < count; i++)
	{
		PageRun		run = runs[i];

		if (database != InvalidOid)
			run.file.dbOid = database;
		loaded += load_run(&run);
	}
	PG_RETURN_INT64(loaded);
}

PG_FUNCTION_INFO_V1(fill_buffers);

/* The arguments are a relation with storage, and how many of its first pages to read. */
Datum
fill_buffers(PG_FUNCTION_ARGS)
{
	Relation	relation;
	int64		pages = 0;

	probe_require_superuser();
	relation = relation_open(PG_GETARG_OID(0), AccessShareLock);
	if (RELKIND_HAS_STORAGE(relation->rd_rel->relkind))
		pages = RelationGetNumberOfBlocks(relation);
	pages = Max(Min(pages, PG_GETARG_INT64(1)), 0);
	for (BlockNumber block = 0; block < pages; block++)
	{
		CHECK_FOR_INTERRUPTS();
		ReleaseBuffer(ReadBuffer(relation, block));
	}
	relation_close(relation, AccessShareLock);
	PG_RETURN_INT64(pages);
}

/*
 * Takes the page faults that a new backend would otherwise meet over its first
 * seconds. A tag that changes meanwhile costs only a fault more or less.
 */
void
keep_map_buffers(void)
{
	const int	smallest_page = 4096;

	for (int i = 0; i < NBuffers; i++)
	{
		const volatile char *page = BufferGetBlock(i + 1);

		if (TAG_FILE(&GetBufferDescriptor(i)->tag).dbOid != MyDatabaseId)
			continue;
		for (int offset = 0; offset < BLCKSZ; offset += smallest_page)
			(void) page[offset];
	}
}
