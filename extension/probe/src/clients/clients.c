/*
 * clients.c
 *		The backends of pgbench, which load the probe as their sessions begin.
 *
 * Each maps its database's part of shared buffers, as a backend that has run
 * for some seconds would have, and keeps to the CPUs that its client is held to.
 * That is all, unless another backend has called clients_start(). Then it also
 * samples itself, and reports as it exits.
 */
#include "postgres.h"

#include <sched.h>
#include <sys/socket.h>

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "buffers/keep.h"
#include "clients/clients.h"
#include "core/probe.h"
#include "core/workers.h"
#include "places/places.h"
#include "sampler/sampler.h"

/* No process has this id. */
#define CLIENTS_FILE 0

/* Every version's Port begins with it, and libpq-be.h needs headers that may not be installed. */
#define CLIENT_SOCKET (*(const pgsocket *) MyProcPort)

static OrdersFile file;
static Orders *for_workers;

static void
note_end_of_request(void)
{
	place_go(ROOT_PLACE);
	for_workers->period_us = file.orders->window != 0 ? file.orders->period_us : 0;
}

static RequestWatcher watcher = {.ending = note_end_of_request};

/* Its workers' reports follow its own, and differ from that in having a window. */
static void
report(int code, Datum arg)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	StringInfoData json;

	initStringInfo(&json);
	sampler_life_report(&json);
	appendStringInfoString(&json, "}\n");
	workers_take_reports(&json);
	orders_add_report(&file, &json);
	MemoryContextSwitchTo(caller);
}

static void
begin_sampling(void)
{
	/* The hooks read the catalogs, and before 15 a session's libraries have no transaction. */
	bool		needs_transaction = !IsTransactionState();
	MemoryContext caller = CurrentMemoryContext;

	if (needs_transaction)
		StartTransactionCommand();
	for_workers = workers_orders();
	for_workers->window = 1;
	sampler_life_begin(file.orders->period_us, &file.orders->window);
	probe_watch_requests(&watcher);
	before_shmem_exit(report, 0);
	if (needs_transaction)
		CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
}

/* Takes on the client's affinity. */
static void
join_client(void)
{
#ifdef __linux__
	struct ucred client;
	socklen_t	size = sizeof(client);
	cpu_set_t	cpus;

	if (getsockopt(CLIENT_SOCKET, SOL_SOCKET, SO_PEERCRED, &client, &size) != 0 ||
		sched_getaffinity(client.pid, sizeof(cpus), &cpus) != 0 ||
		sched_setaffinity(0, sizeof(cpus), &cpus) != 0)
		ereport(ERROR, (errmsg("could not move to the client's CPU: %m")));
#endif
}

/* Does nothing in a backend that loads the probe for a statement. */
void
clients_obey(void)
{
	if (MyProcPort == NULL || IsParallelWorker() || debug_query_string != NULL)
		return;
	join_client();
	keep_map_buffers();
	if (orders_find(&file, CLIENTS_FILE) && file.orders->period_us > 0)
		begin_sampling();
}

PG_FUNCTION_INFO_V1(ready_backend);

/*
 * Does for a backend of splab's own client what clients_obey() does for one of
 * pgbench's. A backend may always move itself, whereas root needs CAP_SYS_NICE
 * to move it, and lacks that in a container.
 */
Datum
ready_backend(PG_FUNCTION_ARGS)
{
	probe_require_superuser();
#ifdef __linux__
	if (PG_GETARG_INT32(0) >= 0 && PG_GETARG_INT32(0) < CPU_SETSIZE)
	{
		cpu_set_t	cpus;

		CPU_ZERO(&cpus);
		CPU_SET(PG_GETARG_INT32(0), &cpus);
		(void) sched_setaffinity(0, sizeof(cpus), &cpus);
	}
#endif
	keep_map_buffers();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(clients_start);

Datum
clients_start(PG_FUNCTION_ARGS)
{
	probe_require_superuser();
#ifdef SAMPLER_SUPPORTED
	sampling_check_period(PG_GETARG_INT32(0));
#else
	sampling_refuse();
#endif
	orders_give(&file, CLIENTS_FILE)->period_us = PG_GETARG_INT32(0);
	PG_RETURN_VOID();
}

static Orders *
given_orders(void)
{
	probe_require_superuser();
	if (file.orders == NULL || file.orders->period_us == 0)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("clients are not being sampled"),
				 errhint("Call clients_start() first.")));
	return file.orders;
}

PG_FUNCTION_INFO_V1(clients_record);

Datum
clients_record(PG_FUNCTION_ARGS)
{
	given_orders()->window = PG_GETARG_BOOL(0);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(clients_stop);

Datum
clients_stop(PG_FUNCTION_ARGS)
{
	StringInfoData json;

	given_orders()->period_us = 0;
	initStringInfo(&json);
	orders_take_reports(&file, &json);
	PG_RETURN_BYTEA_P(cstring_to_text_with_len(json.data, json.len));
}
