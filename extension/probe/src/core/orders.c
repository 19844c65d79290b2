/*
 * orders.c
 *		The file of orders and reports.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "storage/ipc.h"

#include "core/orders.h"

/* Returns false, with errno set, if it cannot. */
static bool
open_orders(OrdersFile *file, int number, bool create)
{
	/* Written, as a store to a hole on a full disk would be a crash. */
	static const Orders none;
	void	   *mapped = MAP_FAILED;
	int			failure;

	snprintf(file->path, sizeof(file->path), "splab_probe.%d", number);
	file->descriptor = open(file->path, O_RDWR | O_APPEND | O_CLOEXEC | (create ? O_CREAT | O_TRUNC : 0), 0600);
	if (file->descriptor < 0)
		return false;
	errno = ENOSPC;
	if (!create || write(file->descriptor, &none, sizeof(none)) == sizeof(none))
		mapped = mmap(NULL, sizeof(Orders), PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
	if (mapped != MAP_FAILED)
	{
		file->orders = mapped;
		return true;
	}
	failure = errno;
	close(file->descriptor);
	if (create)
		unlink(file->path);
	errno = failure;
	return false;
}

static void
remove_orders(int code, Datum path)
{
	unlink(DatumGetCString(path));
}

/* Makes the file, unless this backend has. */
Orders *
orders_give(OrdersFile *file, int number)
{
	if (file->orders != NULL)
		return file->orders;
	if (!open_orders(file, number, true))
		ereport(ERROR,
				(errcode_for_file_access(),
				 errmsg("could not create file \"%s\": %m", file->path)));
	on_proc_exit(remove_orders, CStringGetDatum(file->path));
	return file->orders;
}

bool
orders_find(OrdersFile *file, int number)
{
	return open_orders(file, number, false);
}

/* One write, so that reports do not mix. */
void
orders_add_report(OrdersFile *file, StringInfo report)
{
	if (write(file->descriptor, report->data, report->len) != report->len)
		ereport(LOG,
				(errcode_for_file_access(),
				 errmsg("could not write to file \"%s\": %m", file->path)));
}

/* Moves the reports from the file to the end of a string. */
void
orders_take_reports(OrdersFile *file, StringInfo reports)
{
	char		chunk[BLCKSZ];
	off_t		offset = sizeof(Orders);
	ssize_t		got;

	if (file->orders == NULL)
		return;
	file->orders->window = 0;
	while ((got = pread(file->descriptor, chunk, sizeof(chunk), offset)) > 0)
	{
		appendBinaryStringInfo(reports, chunk, got);
		offset += got;
	}
	if (got < 0 || ftruncate(file->descriptor, sizeof(Orders)) != 0)
		ereport(ERROR,
				(errcode_for_file_access(),
				 errmsg("could not read file \"%s\": %m", file->path)));
}
