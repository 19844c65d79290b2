/*
 * callers.c
 *		Calls and bytes by the innermost frames of the stack that asked.
 *
 * The return address alone would mostly name palloc0() or lappend(). So several
 * frames are kept, in a tree of fixed size whose paths lead from a wrapper out
 * to its callers, and splab chooses among them by the rules of its profiles.
 *
 * Unwinding takes microseconds, and a sample may allocate a hundred million
 * times. But a function's frame has the same size at each call. So each node
 * remembers where the unwinder found the next return address, and a path that
 * has been seen before is followed by reading the stack. A frame that varies,
 * with alloca(), leads to a word that is no known caller, and is unwound again.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "core/probe.h"
#include "count/count.h"
#include "count/memory.h"

PG_FUNCTION_INFO_V1(count_callers);

#ifdef MEMORY_METER_SUPPORTED

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unwind.h>

#define MAX_NODES (1 << 16)
#define BUCKETS (2 * MAX_NODES)

/* Values of Frame.next that are no offsets. */
#define NEXT_UNKNOWN 0
#define NEXT_NONE 1

typedef struct Amount
{
	int64		calls;
	int64		bytes;
} Amount;

/* The first REQUEST_KINDS nodes are the roots, and have no address. */
typedef struct Frame
{
	uintptr_t	address;		/* a return address */
	uint32		parent;			/* the frame that it called */
	uint32		next;			/* the next address's offset from the wrapper's frame */
	Amount		pending;		/* in the present request */
	Amount		settled;
} Frame;

typedef struct Tree
{
	unsigned	depth;			/* the frames that are kept of each stack */
	uint32		nnodes;
	uint32		ntouched;
	uint32		buckets[BUCKETS];	/* of nodes; 0 is empty */
	uint32		touched[MAX_NODES]; /* the nodes that have something pending */
	Frame		nodes[MAX_NODES];
} Tree;

static Tree *tree;
static const char *stack_top;

/* What the unwinder finds, from the wrapper's caller outwards. */
typedef struct Unwound
{
	const char *frame;			/* the wrapper's */
	const char *below;			/* that of the frame before */
	unsigned	depth;
	uintptr_t	addresses[MAX_CALLER_DEPTH];
	uint32		offsets[MAX_CALLER_DEPTH];
} Unwound;

/* Forget the last window's callers. */
void
callers_begin(unsigned depth)
{
	if (tree != NULL)
		munmap(tree, sizeof(Tree));
	tree = NULL;				/* in case there is no room for another */
	tree = probe_map(sizeof(Tree));
	tree->depth = depth;
	tree->nnodes = REQUEST_KINDS;
	/* The kernel puts these bytes above the first frame. */
	stack_top = (const char *) getauxval(AT_RANDOM);
}

/* The bucket that has that child, or else an empty one for it. */
static inline uint32 *
bucket_of(uint32 parent, uintptr_t address)
{
	uint64		hash = (address ^ (uint64) parent << 40) * UINT64CONST(0x9E3779B97F4A7C15);

	for (uint32 i = hash >> 32;; i++)
	{
		uint32	   *bucket = &tree->buckets[i % BUCKETS];
		const Frame *node = &tree->nodes[*bucket];

		if (*bucket == 0 || (node->address == address && node->parent == parent))
			return bucket;
	}
}

/* Where a return address lies within the frame of the function that will return to it, or NULL. */
static const char *
find_return_address(uintptr_t address, const char *bottom, const char *top)
{
#ifdef __x86_64__
	const uintptr_t *pushed = (const uintptr_t *) top - 1;

	return *pushed == address ? (const char *) pushed : NULL;
#else
	const uintptr_t *found = NULL;

	/* The compiler chooses the place. With a stale copy about, there is no telling. */
	for (const uintptr_t *word = (const uintptr_t *) bottom; word < (const uintptr_t *) top; word++)
	{
		if (*word == address && found != NULL)
			return NULL;
		if (*word == address)
			found = word;
	}
	return (const char *) found;
#endif
}

static _Unwind_Reason_Code
visit_frame(struct _Unwind_Context *context, void *arg)
{
	Unwound    *path = arg;
	uintptr_t	address = _Unwind_GetIP(context);
	const char *top = (const char *) _Unwind_GetCFA(context);	/* of the callee's frame */

	if (path->depth == 0 && top != path->frame)
		return _URC_NO_REASON;	/* still within the probe */
	if (address == 0)
		return _URC_END_OF_STACK;
	if (path->depth > 0)
	{
		/* A signal's handler or a coroutine may be on a stack of its own. */
		bool		above = top > path->below && top < stack_top && top - path->frame < PG_INT32_MAX;
		const char *found = above ? find_return_address(address, path->below, top) : NULL;

		path->offsets[path->depth - 1] = found == NULL ? NEXT_UNKNOWN : found - path->frame + sizeof(void *);
	}
	path->below = top;
	path->offsets[path->depth] = NEXT_NONE;
	path->addresses[path->depth++] = address;
	return path->depth == tree->depth ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Unwind the stack, add its path to the tree, and return the last node. */
static pg_noinline uint32
learn_path(uint32 root, const char *frame)
{
	Unwound		path = {.frame = frame};
	uint32		at = root;

	_Unwind_Backtrace(visit_frame, &path);
	for (unsigned i = 0; i < path.depth; i++)
	{
		uint32	   *bucket = bucket_of(at, path.addresses[i]);

		if (*bucket == 0)
		{
			*bucket = tree->nnodes++;
			tree->nodes[*bucket].address = path.addresses[i];
			tree->nodes[*bucket].parent = at;
		}
		at = *bucket;
		tree->nodes[at].next = path.offsets[i];
	}
	return at;
}

/*
 * The node for the present stack. from is the wrapper's return address, and
 * frame its canonical frame address.
 */
uint32
callers_find(RequestKind kind, uintptr_t from, const char *frame)
{
	uint32		at = kind;
	uintptr_t	address = from;

	for (;;)
	{
		uint32		child = *bucket_of(at, address);
		uint32		next = tree->nodes[child].next;

		if (child == 0)
			break;
		at = child;
		if (next == NEXT_NONE)
			return at;
		if (next == NEXT_UNKNOWN || frame + next > stack_top)
			break;
		address = ((const uintptr_t *) (frame + next))[-1];
	}
	/* In a full tree, the call goes to as much of its path as is there. */
	return tree->nnodes + tree->depth > MAX_NODES ? at : learn_path(kind, frame);
}

/* Counts one request for the present stack. */
void
callers_note(RequestKind kind, Size size, uintptr_t from, const char *frame)
{
	uint32		at = callers_find(kind, from, frame);
	Amount	   *pending = &tree->nodes[at].pending;

	if (pending->calls++ == 0)
		tree->touched[tree->ntouched++] = at;
	pending->bytes += size;
}

/* Ends a request. What it did is kept if it was within the window. */
void
callers_settle(bool keep)
{
	while (tree->ntouched > 0)
	{
		Frame	   *node = &tree->nodes[tree->touched[--tree->ntouched]];

		if (keep)
		{
			node->settled.calls += node->pending.calls;
			node->settled.bytes += node->pending.bytes;
		}
		node->pending = (Amount) {0};
	}
}

/* A node's addresses as a bigint[], the innermost first. */
Datum
callers_stack(uint32 caller)
{
	Datum		stack[MAX_CALLER_DEPTH];
	Datum	   *innermost = stack + MAX_CALLER_DEPTH;

	/* A return address may be past its function's end; the call is not. */
	for (uint32 at = caller; tree != NULL && at >= REQUEST_KINDS; at = tree->nodes[at].parent)
		*--innermost = Int64GetDatum(tree->nodes[at].address - 1);
	return PointerGetDatum(construct_array(innermost, stack + MAX_CALLER_DEPTH - innermost,
										   INT8OID, sizeof(int64), true, 'd'));
}

static void
emit_node(uint32 at)
{
	Amount		amount = tree->nodes[at].settled;
	uint32		root = at;
	Datum		values[4];
	bool		nulls[lengthof(values)] = {0};

	while (root >= REQUEST_KINDS)
		root = tree->nodes[root].parent;
	values[0] = BoolGetDatum(root == COPY);
	values[1] = Int64GetDatum(amount.calls);
	values[2] = Int64GetDatum(amount.bytes);
	values[3] = callers_stack(at);
	count_put_row(values, nulls);
}

#endif							/* MEMORY_METER_SUPPORTED */

Datum
count_callers(PG_FUNCTION_ARGS)
{
	probe_require_superuser();
	count_begin_rows(fcinfo);
#ifdef MEMORY_METER_SUPPORTED
	for (uint32 at = 0; tree != NULL && at < tree->nnodes; at++)
	{
		if (tree->nodes[at].settled.calls > 0)
			emit_node(at);
	}
#endif
	return (Datum) 0;
}
