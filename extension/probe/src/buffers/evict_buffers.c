/*
 * evict_buffers.c
 *		Empties shared buffers on a running server.
 *
 * DropDatabaseBuffers() would be shorter, but it throws away a page that
 * someone dirtied after the flush. Here a page goes only if it is clean and
 * unpinned at a moment when nobody can find or pin it. There is no checkpoint
 * either, as that would add full-page images to the next sample's WAL.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"

#include "core/probe.h"
#include "have.h"

/* A pin by the background writer or the checkpointer is soon gone. */
#define ATTEMPTS 5
#define PAUSE_US 2000

#ifndef HAVE_BUFFER_FREE_LIST

static int32
evict_all(void)
{
	int32		evicted;
	int32		flushed;
	int32		skipped;

	EvictAllUnpinnedBuffers(&evicted, &flushed, &skipped);
	return skipped;
}

#else

#if defined(HAVE_TAG_RNODE)
#define TAG_DATABASE(tag) ((tag).rnode.dbNode)
#elif defined(HAVE_TAG_RLOCATOR)
#define TAG_DATABASE(tag) ((tag).rlocator.dbOid)
#else
#define TAG_DATABASE(tag) ((tag).dbOid)
#endif

#ifdef CLEAR_BUFFERTAG
#define ClearBufferTag(tag) CLEAR_BUFFERTAG(*(tag))
#define BufferTagsEqual(a, b) BUFFERTAGS_EQUAL(*(a), *(b))
#endif

/*
 * Returns whether the buffer is now empty. PostgreSQL 17 has a function for
 * this, but it leaves the buffer off the free list, so the next sample would
 * fault in fresh shared memory on some versions and not on others.
 */
static bool
evict_one(BufferDesc *buffer)
{
	uint32		state = LockBufHdr(buffer);
	BufferTag	tag = buffer->tag;
	uint32		hash;
	LWLock	   *partition;
	bool		unused;

	UnlockBufHdr(buffer, state);
	if (!(state & BM_TAG_VALID))
		return true;

	/* This writes the database's other dirty pages too, so it is rare. */
	if (state & BM_DIRTY)
		FlushDatabaseBuffers(TAG_DATABASE(tag));

	hash = BufTableHashCode(&tag);
	partition = BufMappingPartitionLock(hash);
	LWLockAcquire(partition, LW_EXCLUSIVE);
	state = LockBufHdr(buffer);
	unused = BufferTagsEqual(&buffer->tag, &tag) && (state & BM_TAG_VALID) &&
		!(state & BM_DIRTY) && BUF_STATE_GET_REFCOUNT(state) == 0;
	if (unused)
	{
		ClearBufferTag(&buffer->tag);
		state &= ~(BUF_FLAG_MASK | BUF_USAGECOUNT_MASK);
	}
	UnlockBufHdr(buffer, state);
	if (unused)
		BufTableDelete(&tag, hash);
	LWLockRelease(partition);

	if (unused)
		StrategyFreeBuffer(buffer);
	return unused;
}

static int32
evict_all(void)
{
	int32		left = 0;

	/* Backwards, so that the free list ends up in its first order. */
	for (int i = NBuffers - 1; i >= 0; i--)
	{
		CHECK_FOR_INTERRUPTS();
		if (!evict_one(GetBufferDescriptor(i)))
			left++;
	}
	return left;
}

#endif							/* HAVE_BUFFER_FREE_LIST */

PG_FUNCTION_INFO_V1(evict_buffers);

/* Returns how many buffers still hold a page. */
Datum
evict_buffers(PG_FUNCTION_ARGS)
{
	int32		left;

	probe_require_superuser();
	left = evict_all();
	for (int attempt = 1; left > 0 && attempt < ATTEMPTS; attempt++)
	{
		pg_usleep(PAUSE_US);
		left = evict_all();
	}
	PG_RETURN_INT32(left);
}
