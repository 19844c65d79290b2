/*
 * workers.c
 *		The file that a backend shares with its parallel workers.
 *
 * It is in the data directory, since a module that is loaded late has no shared
 * memory that a worker could find in every version.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "access/parallel.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"

#include "workers.h"

static Orders *orders;
static int	file = -1;
static char path[MAXPGPATH];

/* Returns false, with errno set, if it cannot. */
static bool
open_orders(int leader, bool create)
{
	void	   *mapped = MAP_FAILED;
	int			failure;

	snprintf(path, sizeof(path), "splab_probe.%d", leader);
	file = open(path, O_RDWR | O_APPEND | O_CLOEXEC | (create ? O_CREAT | O_TRUNC : 0), 0600);
	if (file < 0)
		return false;
	if (create)
	{
		/* Written, as a store to a hole on a full disk would be a crash. */
		static const Orders none;

		errno = ENOSPC;
		if (write(file, &none, sizeof(none)) == sizeof(none))
			mapped = mmap(NULL, sizeof(Orders), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	}
	else
		mapped = mmap(NULL, sizeof(Orders), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (mapped != MAP_FAILED)
	{
		orders = mapped;
		return true;
	}
	failure = errno;
	close(file);
	if (create)
		unlink(path);
	errno = failure;
	return false;
}

static void
remove_orders(int code, Datum arg)
{
	unlink(path);
}

Orders *
workers_orders(void)
{
	if (orders != NULL)
		return orders;
	if (!open_orders(MyProcPid, true))
		ereport(ERROR,
				(errcode_for_file_access(),
				 errmsg("could not create file \"%s\": %m", path)));
	on_proc_exit(remove_orders, 0);
	return orders;
}

void
workers_launch_from(uint32 place)
{
	if (orders != NULL && !IsParallelWorker())
		orders->place = place;
}

/* Moves the workers' reports from the file to the end of a string. */
void
workers_take_reports(StringInfo reports)
{
	char		chunk[BLCKSZ];
	off_t		offset = sizeof(Orders);
	ssize_t		got;

	if (orders == NULL)
		return;
	orders->window = 0;
	while ((got = pread(file, chunk, sizeof(chunk), offset)) > 0)
	{
		appendBinaryStringInfo(reports, chunk, got);
		offset += got;
	}
	if (got < 0 || ftruncate(file, sizeof(Orders)) != 0)
		ereport(ERROR,
				(errcode_for_file_access(),
				 errmsg("could not read file \"%s\": %m", path)));
}

/* One write, so that workers' reports do not mix. */
void
workers_add_report(StringInfo report)
{
	if (write(file, report->data, report->len) != report->len)
		ereport(LOG,
				(errcode_for_file_access(),
				 errmsg("could not write to file \"%s\": %m", path)));
}

/* In a worker whose leader has given orders, follows them. */
void
workers_obey(void)
{
	if (!IsParallelWorker() || MyProc->lockGroupLeader == NULL ||
		!open_orders(MyProc->lockGroupLeader->pid, false))
		return;
	if (orders->period_us > 0)
		workers_sample(orders);
	if (orders->meter[0] != '\0')
		workers_count(orders);
}
