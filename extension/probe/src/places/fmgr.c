/*
 * fmgr.c
 *		Gives a place to each function in SQL, or in a language besides PL/pgSQL
 *		and C.
 *
 * The server calls a function through fmgr_security_definer(), and so through
 * fmgr_hook, if needs_fmgr_hook says so. But the planner asks that too, and does
 * not inline a function that needs it. The plan must not change, so the answer
 * is yes only to the function manager, which is known by its return addresses.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/proclang.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "places/places.h"

/* Set once fmgr_security_definer() has run for a reason of the user's. */
bool		places_saw_definer;

static needs_fmgr_hook_type next_needs;
static fmgr_hook_type next_hook;

static void *askers[3];
static size_t naskers;
static bool learning;

static Oid	plpgsql;

/* An entry may be out of date. A function would then lack its place, or have one too many. */
typedef struct Function
{
	Oid			oid;
	bool		gets_place;
	bool		is_definer;		/* goes through fmgr_security_definer() anyway */
} Function;

static Function functions[256];

/* The function that is about to be called, and has through_function() in place of its code. */
static FmgrInfo *diverted;
static PGFunction diverted_from;

static pg_noinline const Function *
look_up(Oid oid)
{
	Function   *known = &functions[oid % lengthof(functions)];
	Function	found = {.oid = oid};
	HeapTuple	row;

	if (known->oid == oid)
		return known;
	row = SearchSysCache1(PROCOID, ObjectIdGetDatum(oid));
	if (HeapTupleIsValid(row))
	{
		Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(row);

		found.gets_place = proc->prolang != INTERNALlanguageId && proc->prolang != ClanguageId &&
			proc->prolang != plpgsql;
		found.is_definer = proc->prosecdef || !heap_attisnull(row, Anum_pg_proc_proconfig, NULL);
		ReleaseSysCache(row);
	}
	found.is_definer |= next_needs != NULL && next_needs(oid);
	*known = found;
	return known;
}

static pg_noinline bool
needs_hook(Oid oid)
{
	void	   *asker = __builtin_return_address(0);

	if (learning && naskers < lengthof(askers))
		askers[naskers++] = asker;
	for (size_t i = 0; !learning && i < naskers; i++)
	{
		if (asker == askers[i] && look_up(oid)->gets_place)
			return true;
	}
	return next_needs != NULL && next_needs(oid);
}

/* Gives the new place of a function its name, its signature and its source. */
pg_noinline void
place_describe_function(Place *place, Oid function)
{
	HeapTuple	row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const char *name;
	char	   *signature;
	char	   *source;
	bool		is_null;

	if (!HeapTupleIsValid(row))
		return;
	name = NameStr(((Form_pg_proc) GETSTRUCT(row))->proname);
	signature = format_procedure_qualified(function);
	source = TextDatumGetCString(SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosrc, &is_null));
	place->name = place_text(name, strlen(name));
	place->signature = place_text(signature, strlen(signature));
	place->source = place_text(source, strlen(source));
	pfree(signature);
	pfree(source);
	ReleaseSysCache(row);
}

static pg_noinline PlaceId
find_function(Oid oid)
{
	bool		is_new;
	PlaceId		id = place_of_function(oid, &is_new);

	if (is_new)
		place_describe_function(&places[id], oid);
	return id;
}

static inline Mark
mark_of_function(Oid oid)
{
	uint64		from = place_hash(oid, PLACE_FUNCTION);
	Shortcut   *shortcut = SHORTCUT(from);

	if (unlikely(!LEADS(shortcut, from)))
		*shortcut = NEW_SHORTCUT(from, find_function(oid));
	return shortcut->to;
}

static PGFunction
end_diversion(void)
{
	diverted->fn_addr = diverted_from;
	diverted = NULL;
	return diverted_from;
}

/* A function that returns a row at each call counts once for them all. */
static Datum
through_definer(PG_FUNCTION_ARGS)
{
	PGFunction	real = end_diversion();
	Mark		outer = *place_mark;
	Mark		function = mark_of_function(fcinfo->flinfo->fn_oid);
	ReturnSetInfo *set = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum		result;

	places[PLACE_OF(function)].calls += place_call;
	*place_mark = function;
	result = real(fcinfo);
	if (set != NULL && IsA(set, ReturnSetInfo) && set->isDone == ExprMultipleResult)
		places[PLACE_OF(function)].calls -= place_call;
	*place_mark = outer;
	return result;
}

/* This frame tells splab that the fmgr_security_definer() above it is the probe's doing. */
static Datum
through_function(PG_FUNCTION_ARGS)
{
	volatile Datum result = through_definer(fcinfo);	/* or the call would be a jump */

	return result;
}

/* The hook's private word is left to the next, which may have used it before this one came. */
static void
on_call(FmgrHookEventType event, FmgrInfo *flinfo, Datum *private)
{
	const Function *function;

	if (event == FHET_ABORT && flinfo == diverted)
		end_diversion();
	if (next_hook != NULL)
		next_hook(event, flinfo, private);
	if (event != FHET_START)
		return;

	function = look_up(flinfo->fn_oid);
	places_saw_definer |= function->is_definer;
	if (function->gets_place && diverted == NULL)
	{
		diverted = flinfo;
		diverted_from = flinfo->fn_addr;
		flinfo->fn_addr = function->is_definer ? through_definer : through_function;
	}
}

/*
 * The compiler may have made each way in a copy of its own. JIT-compiled code
 * uses fmgr_symbol(). lpad(text, int) serves as it is in SQL in every version.
 */
static void
learn_askers(void)
{
	const Oid	lpad = 879;
	FmgrInfo	info;
	char	   *module;
	char	   *symbol;

	learning = true;
	fmgr_info(lpad, &info);
	fmgr_info_cxt(lpad, &info, CurrentMemoryContext);
	fmgr_symbol(lpad, &module, &symbol);
	learning = false;
}

void
places_hook_functions(void)
{
	plpgsql = get_language_oid("plpgsql", true);
	next_needs = needs_fmgr_hook;
	next_hook = fmgr_hook;
	needs_fmgr_hook = needs_hook;
	fmgr_hook = on_call;
	learn_askers();
}
