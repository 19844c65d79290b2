/*
 * core_page.c
 *	  The norm straight from the buffer manager, a page at a time.
 *
 * This does the work of heapam.c's sequential scan in one loop over each page,
 * with no function call for a common row.  It does not join synchronized scans
 * or count the rows in pg_stat_all_tables; neither changes the answer.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "direct.h"

PG_FUNCTION_INFO_V1(core_page_norm);

#ifdef __GNUC__
#define prefetch(address) __builtin_prefetch(address)
#else
#define prefetch(address) ((void) 0)
#endif

#define CACHE_LINE 64

typedef struct PageScan
{
	Relation	heap;
	Snapshot	snapshot;
	AttrNumber	attnum;
	int			offset;			/* see fixed_offset */
	TransactionId visible_xmin; /* see row_is_visible; invalid at first */
} PageScan;

/*
 * Where the column starts in the data of a row that has no nulls, or -1 if a
 * column of variable width comes before it.  Dropped columns keep their width.
 */
static int
fixed_offset(TupleDesc desc, AttrNumber attnum)
{
	int			offset = 0;

	for (int i = 0; i < attnum - 1; i++)
	{
		Form_pg_attribute before = TupleDescAttr(desc, i);

		if (before->attlen < 0)
			return -1;
		offset = att_align_nominal(offset, before->attalign) + before->attlen;
	}
	return att_align_nominal(offset, TupleDescAttr(desc, attnum - 1)->attalign);
}

/* Make the HeapTuple that the general routines want. */
static inline HeapTupleData
tuple_at(const PageScan *scan, Buffer buffer, OffsetNumber line)
{
	Page		page = BufferGetPage(buffer);
	ItemId		item = PageGetItemId(page, line);
	HeapTupleData tuple;

	tuple.t_data = (HeapTupleHeader) PageGetItem(page, item);
	tuple.t_len = ItemIdGetLength(item);
	tuple.t_tableOid = RelationGetRelid(scan->heap);
	ItemPointerSet(&tuple.t_self, BufferGetBlockNumber(buffer), line);
	return tuple;
}

/* Did a committed transaction insert this row, with no freezing or xmax since? */
static inline bool
only_inserted(HeapTupleHeader row)
{
	return (row->t_infomask & (HEAP_XMIN_FROZEN | HEAP_XMAX_INVALID)) ==
		(HEAP_XMIN_COMMITTED | HEAP_XMAX_INVALID);
}

/*
 * The full visibility test.  Rows that were only_inserted by one transaction
 * are all visible or all not, so a visible one's xmin is kept to spare its
 * neighbours the test.  Serializable transactions must look at every row.
 */
static pg_noinline bool
row_is_visible(PageScan *scan, Buffer buffer, OffsetNumber line)
{
	HeapTupleData tuple = tuple_at(scan, buffer, line);
	bool		visible = HeapTupleSatisfiesVisibility(&tuple, scan->snapshot, buffer);

	if (IsolationIsSerializable())
		HeapCheckForSerializableConflictOut(visible, scan->heap, &tuple, buffer,
											scan->snapshot);
	else if (visible && only_inserted(tuple.t_data))
		scan->visible_xmin = HeapTupleHeaderGetRawXmin(tuple.t_data);
	return visible;
}

/* Add a value that has no fixed place, or that predates ADD COLUMN. */
static pg_noinline Norm
add_irregular(const PageScan *scan, Buffer buffer, OffsetNumber line, Norm norm)
{
	HeapTupleData tuple = tuple_at(scan, buffer, line);
	bool		isnull;
	Datum		x = heap_getattr(&tuple, scan->attnum, RelationGetDescr(scan->heap), &isnull);

	if (!isnull)
		norm_add(&norm, DatumGetFloat8(x));
	return norm;
}

/*
 * Add the rows of a share-locked page.  The loop waits on memory more than it
 * computes, so each turn also asks the CPU for a line of the page that is next.
 * Norm goes by value so that the sum can stay in a register.
 */
static Norm
read_page(PageScan *scan, Buffer buffer, const char *next_page, Norm norm)
{
	Page		page = BufferGetPage(buffer);
	int			lines = PageGetMaxOffsetNumber(page);
	int			offset = scan->offset;
	int			attnum = scan->attnum;

	/* On a standby the flag can run ahead of our snapshot. */
	bool		all_visible = PageIsAllVisible(page) && !scan->snapshot->takenDuringRecovery;

	TestForOldSnapshot(scan->snapshot, scan->heap, page);

	for (int line = FirstOffsetNumber; line <= lines; line++)
	{
		ItemId		item = PageGetItemId(page, line);
		HeapTupleHeader row;

		prefetch(next_page + (line - 1) * CACHE_LINE % BLCKSZ);
		if (!ItemIdIsNormal(item))
			continue;
		row = (HeapTupleHeader) PageGetItem(page, item);

		if (!all_visible &&
			!(only_inserted(row) && HeapTupleHeaderGetRawXmin(row) == scan->visible_xmin) &&
			!row_is_visible(scan, buffer, line))
			continue;

		if (likely(offset >= 0 && !(row->t_infomask & HEAP_HASNULL) &&
				   HeapTupleHeaderGetNatts(row) >= attnum))
			norm_add(&norm, *(float8 *) ((char *) row + row->t_hoff + offset));
		else
			norm = add_irregular(scan, buffer, line, norm);
	}
	return norm;
}

static void
read_pages(Relation heap, AttrNumber attnum, Norm *norm)
{
	PageScan	scan = {heap, GetActiveSnapshot(), attnum,
	fixed_offset(RelationGetDescr(heap), attnum), InvalidTransactionId};
	BufferAccessStrategy ring = NULL;
	BlockNumber blocks;
	Buffer		next = InvalidBuffer;
	Buffer		vmbuffer = InvalidBuffer;	/* pruning may pin the visibility map */

	/* Lock before measuring, so that a later insert anywhere is a conflict. */
	PredicateLockRelation(heap, scan.snapshot);
	blocks = RelationGetNumberOfBlocks(heap);
	pgstat_count_heap_scan(heap);

	/* initscan's rule: a big table must not push everything else out of cache. */
	if (!RelationUsesLocalBuffers(heap) && blocks > NBuffers / 4)
		ring = GetAccessStrategy(BAS_BULKREAD);

	if (blocks > 0)
		next = ReadBufferExtended(heap, MAIN_FORKNUM, 0, RBM_NORMAL, ring);
	for (BlockNumber block = 0; block < blocks; block++)
	{
		Buffer		buffer = next;

		CHECK_FOR_INTERRUPTS();
		if (block + 1 < blocks)
			next = ReadBufferExtended(heap, MAIN_FORKNUM, block + 1, RBM_NORMAL, ring);

		heap_page_prune_opt(heap, buffer, &vmbuffer, false);
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		*norm = read_page(&scan, buffer, BufferGetPage(next), *norm);
		UnlockReleaseBuffer(buffer);
	}

	if (BufferIsValid(vmbuffer))
		ReleaseBuffer(vmbuffer);
	if (ring != NULL)
		FreeAccessStrategy(ring);
}

Datum
core_page_norm(PG_FUNCTION_ARGS)
{
	return direct_norm(fcinfo, read_pages);
}
