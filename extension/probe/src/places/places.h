/*
 * places.h
 *		Where in the user's SQL a backend is.
 *
 * A place is a statement, a plan node, a function or a line, as reached from the
 * place above it, so the places form a tree. Hooks keep the present one right, and count
 * calls on the way. They read no clock: a sampler only has to read one word.
 *
 * The tree only grows, and lies outside all memory contexts. So an id is good
 * for the life of the backend, and one that an error has left behind can mislead
 * a sample, until the next hook, but can do no harm.
 *
 * splab takes the probe out of its profiles by the names of its functions. A
 * stack loses the frames of those named through_*, which pass a call on. One that
 * is in any other, or ends in the probe, is overhead and is left out whole. Hence
 * the pg_noinline on helpers that call the server or the C library.
 */
#ifndef SPLAB_PLACES_H
#define SPLAB_PLACES_H

#include "executor/execdesc.h"
#include "lib/stringinfo.h"
#include "nodes/execnodes.h"

#include "../../../src/internal.h"

typedef uint32 PlaceId;

/* Outside any statement. In a parallel worker, the place that launched it. */
#define ROOT_PLACE 0
/* Stands for all that found no room, and has no children. */
#define SPARE_PLACE 1
#define MAX_PLACES 131072

typedef enum PlaceKind
{
	PLACE_NONE,					/* the two above, and an alias of a function */
	PLACE_STATEMENT,
	PLACE_PARSING,				/* has only calls, as no hook precedes the parser */
	PLACE_PLANNING,
	PLACE_NODE,
	PLACE_FUNCTION,
	PLACE_LINE					/* one statement of PL/pgSQL */
} PlaceKind;

typedef struct Place
{
	int64		calls;
	uint64		key;			/* tells it from its parent's other children */
	PlaceId		parent;
	PlaceKind	kind;

	/*
	 * For a node, its child that runs through MultiExecProcNode(). For a
	 * recursive call, the outer one.
	 */
	PlaceId		link;
	int32		number;			/* of a line, or a node's plan_node_id */
	const char *name;
	const char *relation;		/* of a node */
	const char *index;			/* of a node */
	const char *signature;		/* of a function: its regprocedure, with the schema */
	const char *source;			/* of a function, or of a DO */
	struct Line *lines;			/* of a PL/pgSQL function, by stmtid */
	uint64		spelling;		/* of a statement: the hash of its one text, or 0 */
} Place;

/* tree.c */
extern INTERNAL Place *places;
extern INTERNAL const volatile uint32 *place_wait_event;
extern INTERNAL int place_call;	/* what a call counts for: 1 within the window, else 0 */

extern INTERNAL void places_make_tree(void);
extern INTERNAL PlaceId place_find(PlaceId parent, PlaceKind kind, uint64 key, bool *is_new);
extern INTERNAL PlaceId place_of_function(uint64 key, bool *is_new);
extern INTERNAL void *place_alloc(Size size);
extern INTERNAL const char *place_text(const char *text, Size length);
extern INTERNAL void places_write(StringInfo json);

static inline uint64
place_hash(uint64 hash, uint64 more)
{
	hash = (hash ^ more) * UINT64CONST(0x9E3779B97F4A7C15);
	return hash ^ hash >> 32;
}

/* mark.c, which explains them. *place_mark is the present place. */
typedef const char *Mark;

extern INTERNAL volatile Mark *volatile place_mark;
extern INTERNAL volatile Mark place_no_mark;
extern INTERNAL const char place_marks[];
extern INTERNAL void (*place_marked_hook) (void);
extern INTERNAL void (*const place_mark_and_call) (void);

#define MARK_OF(id) (place_marks + (id))
#define PLACE_OF(mark) ((PlaceId) ((mark) - place_marks))

static inline PlaceId
place_now(void)
{
	return PLACE_OF(*place_mark);
}

static inline void
place_go(PlaceId id)
{
	*place_mark = MARK_OF(id);
}

/*
 * A shortcut to the place that some address or text last led to. Whoever starts
 * to use an address must forget what it led to before.
 */
typedef struct Shortcut
{
	uint64		from;
	Mark		parent;
	Mark		to;
} pg_attribute_aligned(32) Shortcut;

#define SHORTCUTS 4096
extern INTERNAL Shortcut place_shortcuts[SHORTCUTS];

#define SHORTCUT(from) (&place_shortcuts[(uint64) (from) / sizeof(Shortcut) % SHORTCUTS])
#define LEADS(shortcut, start) ((shortcut)->from == (uint64) (start) && (shortcut)->parent == *place_mark)
#define NEW_SHORTCUT(start, id) ((Shortcut) {(uint64) (start), *place_mark, MARK_OF(id)})

/* A statement's hook begins with "if (NEEDS_MARK) return UNDER_MARK(itself)(its arguments)". */
#define NEEDS_MARK unlikely(place_mark == &place_no_mark && place_mark_and_call != NULL)
#define UNDER_MARK(hook) (place_marked_hook = (void (*) (void)) (hook), (__typeof__(&hook)) place_mark_and_call)

/* window.c */
extern INTERNAL void places_begin(void);
extern INTERNAL void places_begin_report(StringInfo json);

/* statements.c */
extern INTERNAL bool places_saw_jit;
extern INTERNAL void places_hook_statements(void);
extern INTERNAL PlaceId place_of_query(QueryDesc *query);

/* spelling.c */
extern INTERNAL PlaceId place_of_text(const char *text, Size length, bool literal);

/* nodes.c */
extern INTERNAL ExecProcNodeMtd places_first_call;
extern INTERNAL void places_learn_first_call(void);
extern INTERNAL void places_hook_plan(PlanState *top);

/* node_names.c */
extern INTERNAL PlaceId place_of_node(PlaceId parent, PlanState *node);

/* plpgsql.c */
extern INTERNAL void places_hook_plpgsql(void);
extern INTERNAL const char *places_why_no_lines(void);

/* fmgr.c */
extern INTERNAL bool places_saw_definer;
extern INTERNAL void places_hook_functions(void);
extern INTERNAL void place_describe_function(Place *place, Oid function);

/* glances.c */
extern INTERNAL void glances_start(int64 period_ns);
extern INTERNAL void glances_write(StringInfo json);

#endif							/* SPLAB_PLACES_H */
