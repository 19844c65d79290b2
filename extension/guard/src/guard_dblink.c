/*
 * guard_dblink.c
 *		Stand in front of those functions of dblink's that open a connection.
 *
 * libpq passes over PGOPTIONS if a connection string has options of its own,
 * as the examples in dblink's manual do. So these functions add to those
 * options, and then call dblink's. They also keep a script from hiding that the
 * other server refused a write, as the rest would be timed without it.
 *
 * lab/internal/server/cluster/outside.sql points dblink's rows in pg_proc here.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "guard.h"

#define OPTIONS_KEY "options"

/* Returns where the value of the key "options" begins, or NULL. */
static const char *
find_options(const char *conninfo)
{
	for (const char *key = conninfo; (key = strstr(key, OPTIONS_KEY)) != NULL; key++)
	{
		const char *after = key + strlen(OPTIONS_KEY);

		after += strspn(after, " \t\n");
		if (*after == '=' && (key == conninfo || strchr(" \t\n?&'", key[-1]) != NULL))
			return after + 1 + strspn(after + 1, " \t\n");
	}
	return NULL;
}

/* Returns the connection string with ours before the options that it has. */
static char *
with_options(const char *conninfo, const char *value, const char *ours)
{
	StringInfoData result;

	initStringInfo(&result);
	appendBinaryStringInfo(&result, conninfo, value - conninfo);
	if (strncmp(conninfo, "postgres://", 11) == 0 || strncmp(conninfo, "postgresql://", 13) == 0)
	{
		for (const char *c = ours; *c != '\0'; c++)
			appendStringInfo(&result, "%%%02X", (unsigned char) *c);
		appendStringInfo(&result, "%%20%s", value);
	}
	else if (*value == '\'')
		appendStringInfo(&result, "'%s %s", ours, value + 1);
	else
	{
		/* A backslash keeps a space from ending a value that has no quotes. */
		for (const char *c = ours; *c != '\0'; c++)
			appendStringInfo(&result, *c == ' ' ? "\\%c" : "%c", *c);
		appendStringInfo(&result, "\\ %s", value);
	}
	return result.data;
}

/* The server calls this for an error, and for the notice that fail_on_error = false makes of one. */
static void
note_refusal(void *refused)
{
	if (geterrcode() == ERRCODE_READ_ONLY_SQL_TRANSACTION)
		*(volatile bool *) refused = true;
}

/* conninfo_at is the argument that may be a connection string, or is negative. */
static Datum
call_dblink(PGFunction function, FunctionCallInfo fcinfo, int conninfo_at)
{
	const char *ours = getenv("PGOPTIONS");
	MemoryContext caller = CurrentMemoryContext;
	volatile bool refused = false;
	volatile Datum result = 0;
	Datum		given = fcinfo->args[Max(conninfo_at, 0)].value;
	ErrorContextCallback watcher = {error_context_stack, note_refusal, (void *) &refused};

	if (ours == NULL)			/* this session may write outside */
		return function(fcinfo);
	if (conninfo_at >= 0)
	{
		const char *conninfo = TextDatumGetCString(given);
		const char *value = find_options(conninfo);

		if (value != NULL)
			fcinfo->args[conninfo_at].value = CStringGetTextDatum(with_options(conninfo, value, ours));
	}

	PG_TRY();
	{
		error_context_stack = &watcher;
		result = function(fcinfo);
	}
	PG_CATCH();
	{
		if (!refused)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		FlushErrorState();
	}
	PG_END_TRY();

	if (refused)
		guard_refuse("dblink would write to another server");
	/* The executor sets a constant argument only once, for all calls. */
	fcinfo->args[Max(conninfo_at, 0)].value = given;
	return result;
}

/* dblink() and dblink_exec() take a connection first if their second argument is the SQL. */
static int
before_sql(FunctionCallInfo fcinfo)
{
	Oid		   *types;
	int			count;

	get_func_signature(fcinfo->flinfo->fn_oid, &types, &count);
	return count >= 2 && types[1] == TEXTOID ? 0 : -1;
}

#define GUARD(name, conninfo_at) \
	PG_FUNCTION_INFO_V1(guard_##name); \
	Datum \
	guard_##name(PG_FUNCTION_ARGS) \
	{ \
		static PGFunction function; \
		if (function == NULL) \
			function = (PGFunction) load_external_function("$libdir/dblink", #name, true, NULL); \
		return call_dblink(function, fcinfo, conninfo_at); \
	}

GUARD(dblink_connect, PG_NARGS() - 1)
GUARD(dblink_exec, before_sql(fcinfo))
GUARD(dblink_record, before_sql(fcinfo))
