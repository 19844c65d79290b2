/*
 * guard.c
 *		Keep the work of a private cluster inside it.
 *
 * splab runs a statement thousands of times, and a copy of the database cannot
 * undo what that statement did elsewhere. This module refuses the COPY that
 * writes a file or runs a program, at any depth. It also sets the environment
 * from which libpq takes its defaults when dblink or postgres_fdw connects:
 * another server gets read-only transactions, and a connection back to this
 * cluster gets the database that it came from.
 *
 * Nothing here runs for a query, so the module can be loaded while splab times.
 */
#include "postgres.h"

/*
 * The headers of these libraries are often not installed. The fields of Port
 * that are used here come before all that depend on them.
 */
#undef ENABLE_GSS
#undef USE_OPENSSL

#include "fmgr.h"
#include "libpq/auth.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "../../probe/src/core/hooks.h"
#include "guard.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

/* These must agree with lab/internal/server/cluster/outside.go. */
#define ALLOW_VARIABLE "SPLAB_ALLOW_OUTSIDE_WRITES"
#define RUNS_ONCE_OPTION "splab.runs_once=on"
#define REFUSAL_NAME "splab_outside_write"
#define SCRATCH_PREFIX "splab_"

/*
 * A connection that one of this cluster's backends opens has this option, and
 * then that backend's database. It holds the postmaster's process id.
 */
static char caller_option[64];

static ClientAuthentication_hook_type next_authentication;
static ProcessUtility_hook_type next_utility;

static bool may_run_programs;
static bool may_write_outside;

/*
 * EXCEPTION WHEN OTHERS does not catch this SQLSTATE. A function that hid the
 * refusal would be timed without its write.
 */
void
guard_refuse(const char *message)
{
	ereport(ERROR,
			(errcode(ERRCODE_ASSERT_FAILURE),
			 errmsg("%s", message),
			 err_generic_string(PG_DIAG_CONSTRAINT_NAME, REFUSAL_NAME)));
}

/*
 * A file in the data directory is removed with the cluster. Subdirectories do
 * not count, as a link or ".." could lead out of it.
 */
static bool
outlasts_cluster(const char *file)
{
	size_t		length = strlen(DataDir);
	bool		is_inside = strncmp(file, DataDir, length) == 0 && strrchr(file, '/') == file + length;

	return !is_inside && strcmp(file, "/dev/null") != 0;
}

static void
check_copy(const CopyStmt *copy)
{
	if (copy->is_program && !may_run_programs)
		guard_refuse(psprintf("COPY would run the shell command \"%s\"", copy->filename));
	if (!copy->is_from && copy->filename != NULL && !may_write_outside && outlasts_cluster(copy->filename))
		guard_refuse(psprintf("COPY would write the file \"%s\"", copy->filename));
}

static void
guard_utility(UTILITY_PARAMS)
{
	if (IsA(stmt->utilityStmt, CopyStmt))
		check_copy((CopyStmt *) stmt->utilityStmt);
	next_utility(UTILITY_ARGS);
}

/*
 * A connection from one of this cluster's own backends may write, but not to
 * the data of another variant, or to the data that samples are restored from.
 */
static void
admit_loopback(Port *port, const char *caller)
{
	char	   *database = pnstrdup(caller, strcspn(caller, " "));

	if (strncmp(port->database_name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) == 0 &&
		strcmp(port->database_name, database) != 0)
		ereport(FATAL,
				(errcode(ERRCODE_SQLSERVER_REJECTED_ESTABLISHMENT_OF_SQLCONNECTION),
				 errmsg("a loopback from %s asks for %s, which is another copy of the data",
						database, port->database_name),
				 errhint("Leave out dbname, or call current_database() each time.")));

	/* The server applies these after authentication, and the last value wins. */
	port->cmdline_options =
		MemoryContextStrdup(TopMemoryContext,
							psprintf("%s -c default_transaction_read_only=off", port->cmdline_options));
}

static void
guard_authentication(Port *port, int status)
{
	const char *options = port->cmdline_options != NULL ? port->cmdline_options : "";
	const char *caller = strstr(options, caller_option);

	if (next_authentication != NULL)
		next_authentication(port, status);
	if (caller != NULL)
		admit_loopback(port, caller + strlen(caller_option));
	if (strstr(options, RUNS_ONCE_OPTION) != NULL)
		may_write_outside = true;

	setenv("PGDATABASE", port->database_name, true);
	if (may_write_outside)
		unsetenv("PGOPTIONS");
	else
		setenv("PGOPTIONS",
			   psprintf("-c default_transaction_read_only=on -c %s%s", caller_option, port->database_name),
			   true);
}

void
_PG_init(void)
{
	may_run_programs = may_write_outside = getenv(ALLOW_VARIABLE) != NULL;
	snprintf(caller_option, sizeof(caller_option), "splab.caller=%d/", MyProcPid);

	next_authentication = ClientAuthentication_hook;
	ClientAuthentication_hook = guard_authentication;
	CHAIN(ProcessUtility_hook, next_utility, guard_utility, standard_ProcessUtility);
}
