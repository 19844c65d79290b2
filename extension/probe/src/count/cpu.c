/*
 * cpu.c
 *		The "cpu" meter: instructions and cycles, from the CPU's own counters.
 *
 * Only user space is counted, even where the kernel would allow more, so that
 * the figure means the same whoever runs splab.
 */
#include "postgres.h"

#include <unistd.h>
#ifdef __linux__
#include <linux/perf_event.h>
#include <sys/syscall.h>
#endif

#include "count/count.h"

static const char *const names[] = {"instructions", "cycles"};

#define EVENTS ((int) lengthof(names))

/* An event's slots, in the order in which read() gives them. */
enum
{
	VALUE,
	NS_ENABLED,
	NS_RUNNING,
	FIELDS
};

static int	fds[EVENTS];		/* -1 when not open */
static int	failures[EVENTS];	/* errno, or 0 */

static int
open_event(int event)
{
#ifdef __linux__
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = event == 0 ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
#else
	errno = ENOSYS;
	return -1;
#endif
}

static void
cpu_start(void)
{
	for (int i = 0; i < EVENTS; i++)
	{
		fds[i] = open_event(i);
		failures[i] = fds[i] < 0 ? errno : 0;
	}
}

static void
cpu_read(Reading *now)
{
	const ssize_t size = FIELDS * sizeof(int64);

	for (int i = 0; i < EVENTS; i++)
	{
		if (fds[i] >= 0 && read(fds[i], &now->slot[i * FIELDS], size) != size)
			failures[i] = EIO;
	}
}

static void
cpu_stop(void)
{
	for (int i = 0; i < EVENTS; i++)
	{
		if (fds[i] >= 0)
			close(fds[i]);
		fds[i] = -1;
	}
}

static const char *
explain_failure(int failure)
{
	switch (failure)
	{
		case ENOENT:
		case ENODEV:
		case EOPNOTSUPP:
			return "the CPU offers no such counter, as is usual in a virtual machine";
		case EACCES:
		case EPERM:
			return "perf_event_open is not allowed; it needs kernel.perf_event_paranoid "
				"at 2 or less, and in a container CAP_PERFMON";
		case ENOSYS:
			return "CPU counters need Linux's perf_event_open";
		default:
			return psprintf("the CPU's counter could not be read: %s", strerror(failure));
	}
}

static void
cpu_report(const Reading *before, const Reading *after)
{
	for (int i = 0; i < EVENTS; i++)
	{
		const int64 *from = &before->slot[i * FIELDS];
		const int64 *to = &after->slot[i * FIELDS];

		if (failures[i] != 0)
			count_emit_missing(names[i], explain_failure(failures[i]));
		else if (to[NS_RUNNING] - from[NS_RUNNING] < to[NS_ENABLED] - from[NS_ENABLED])
			count_emit_missing(names[i], "the CPU's counter ran for only part of the sample; stop other "
							   "profilers, and on a hybrid CPU use taskset to keep to performance cores");
		else if (to[VALUE] == 0)
			count_emit_missing(names[i], "the CPU's counter stays at zero");
		else
			count_emit(names[i], to[VALUE] - from[VALUE]);
	}
}

static bool
cpu_failed(void)
{
	return failures[0] != 0 && failures[1] != 0;
}

const Meter cpu_meter = {"cpu", cpu_start, cpu_read, cpu_stop, cpu_report, cpu_failed};
