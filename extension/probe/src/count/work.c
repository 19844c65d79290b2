/*
 * work.c
 *		The "work" meter: what PostgreSQL and the kernel keep count of anyway,
 *		and what the hooks add.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "executor/instrument.h"
#include "utils/guc.h"

#include "count/count.h"
#include "have.h"

/* ru_maxrss is in bytes on macOS and in kilobytes elsewhere. */
#ifdef __APPLE__
#define MAXRSS_UNIT 1
#else
#define MAXRSS_UNIT 1024
#endif

enum
{
	PEAK_RSS,
	PAGE_FAULTS,
	MAJOR_PAGE_FAULTS,
	BUFFER_HITS,
	BUFFER_READS,
	WAL_BYTES,
	WAL_RECORDS,
	PARSED,						/* this and the rest come from the hooks */
	PLANNED,
	EXECUTOR_STARTS,
	EXECUTOR_RUNS,
	TRANSACTIONS,
	SUBTRANSACTIONS,
	PLANNING_NS,
	EXECUTION_NS,
	WORK_COUNTS
};

static const char *const names[WORK_COUNTS] = {
	[PEAK_RSS] = "peak_rss_bytes",
	[PAGE_FAULTS] = "page_faults",
	[MAJOR_PAGE_FAULTS] = "major_page_faults",
	[BUFFER_HITS] = "buffer_hits",
	[BUFFER_READS] = "buffer_reads",
	[WAL_BYTES] = "wal_bytes",
	[WAL_RECORDS] = "wal_records",
	[PARSED] = "statements_parsed",
	[PLANNED] = "statements_planned",
	[EXECUTOR_STARTS] = "executor_starts",
	[EXECUTOR_RUNS] = "executor_runs",
	[TRANSACTIONS] = "transactions",
	[SUBTRANSACTIONS] = "subtransactions",
	[PLANNING_NS] = "planning_ns",
	[EXECUTION_NS] = "execution_ns",
};

static bool peak_was_reset;

/* Linux lowers a process's high-water mark to its present size on request. */
static bool
reset_peak_rss(void)
{
	int			fd = open("/proc/self/clear_refs", O_WRONLY);
	bool		done;

	if (fd < 0)
		return false;
	done = write(fd, "5", 1) == 1;
	close(fd);
	return done;
}

static void
work_start(void)
{
	count_install_hooks();
	peak_was_reset = reset_peak_rss();
}

static void
work_read(Reading *now)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	now->slot[PEAK_RSS] = (int64) usage.ru_maxrss * MAXRSS_UNIT;
	now->slot[PAGE_FAULTS] = usage.ru_minflt + usage.ru_majflt;
	now->slot[MAJOR_PAGE_FAULTS] = usage.ru_majflt;
	now->slot[BUFFER_HITS] = pgBufferUsage.shared_blks_hit + pgBufferUsage.local_blks_hit;
	now->slot[BUFFER_READS] = pgBufferUsage.shared_blks_read + pgBufferUsage.local_blks_read;
#ifdef HAVE_WAL_USAGE
	now->slot[WAL_BYTES] = pgWalUsage.wal_bytes;
	now->slot[WAL_RECORDS] = pgWalUsage.wal_records;
#endif
	now->slot[PARSED] = hook_totals.parsed;
	now->slot[PLANNED] = hook_totals.planned;
	now->slot[EXECUTOR_STARTS] = hook_totals.executor_starts;
	now->slot[EXECUTOR_RUNS] = hook_totals.executor_runs;
	now->slot[TRANSACTIONS] = hook_totals.transactions;
	now->slot[SUBTRANSACTIONS] = hook_totals.subtransactions;
	now->slot[PLANNING_NS] = hook_totals.planning_ns;
	now->slot[EXECUTION_NS] = hook_totals.execution_ns;
}

static void
work_stop(void)
{
}

static void
warn_of_io_workers(int64 buffer_reads)
{
	const char *io_method = GetConfigOption("io_method", true, false);

	if (buffer_reads > 0 && io_method != NULL && strcmp(io_method, "worker") == 0)
		count_emit_warning("I/O workers may have read blocks for the backend, and their system calls "
						   "are not counted; to count everything, add --setting io_method=sync");
}

static void
work_report(const Reading *before, const Reading *after)
{
	for (int i = 0; i < WORK_COUNTS; i++)
	{
		if (i == PEAK_RSS)
			count_emit(names[i], after->slot[i]);
#ifndef HAVE_WAL_USAGE
		else if (i == WAL_BYTES || i == WAL_RECORDS)
			count_emit_missing(names[i], "a backend counts its own WAL only from PostgreSQL 13 on");
#endif
		else
			count_emit(names[i], after->slot[i] - before->slot[i]);
	}

	if (!peak_was_reset)
		count_emit_warning("this system cannot reset a process's peak memory, so peak_rss_bytes "
						   "also covers the session's start, its warm-up and resets");
	warn_of_io_workers(after->slot[BUFFER_READS] - before->slot[BUFFER_READS]);
}

/*
 * The server itself adds a worker's buffers and WAL to its leader's. A peak and
 * a time do not add up, and a worker's transactions are part of its leader's.
 */
static bool
work_is_leaders_only(int slot)
{
	switch (slot)
	{
		case PAGE_FAULTS:
		case MAJOR_PAGE_FAULTS:
		case PARSED:
		case PLANNED:
		case EXECUTOR_STARTS:
		case EXECUTOR_RUNS:
			return false;
		default:
			return true;
	}
}

const Meter work_meter = {"work", work_start, work_read, work_stop, work_report, NULL, work_is_leaders_only};
