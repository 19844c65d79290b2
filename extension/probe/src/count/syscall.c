/*
 * syscall.c
 *		The "syscall" meter: system calls by name, as strace -c counts them.
 *
 * The backend forks its own tracer and names it with PR_SET_PTRACER. That
 * needs no privilege under Yama's default, where strace -p is refused, and no
 * tool in the server's container.
 */
#include "postgres.h"

#include "count/syscall.h"

#ifdef __linux__

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The Makefile takes the names from this machine's own headers. */
static const struct
{
	int			number;
	const char *name;
}			known[] = {
#include "syscall_names.inc"
};

static Trace *trace;			/* mapped once, for the life of the backend */
static pid_t tracer;			/* 0 when there is none */
static int	failure;			/* errno, or 0 */
static cpu_set_t usual_cpus;
static bool pinned;

/*
 * Backend and tracer take turns, four times a system call. On one CPU a turn
 * is a context switch; on two it is the waking of an idle CPU, which costs
 * several times as much. The tracer inherits the choice.
 */
static void
pin_to_one_cpu(void)
{
	int			cpu = sched_getcpu();
	cpu_set_t	one;

	if (cpu < 0 || sched_getaffinity(0, sizeof(usual_cpus), &usual_cpus) != 0)
		return;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	pinned = sched_setaffinity(0, sizeof(one), &one) == 0;
}

/* Returns 0 once the tracer has attached, else an errno. */
static int
launch_tracer(void)
{
	pid_t		backend = getpid();
	int			channel[2];
	int			result = 0;
	sigset_t	all;
	sigset_t	usual;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, channel) != 0)
		return errno;

	/*
	 * The tracer keeps signals blocked for good: a cancel goes to the whole
	 * process group, and it must not run the backend's handlers.
	 */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &usual);
	tracer = fork();
	if (tracer == 0)
	{
		close(channel[0]);
		syscall_tracer_main(backend, channel[1], trace);
	}
	if (tracer < 0)
	{
		result = errno;
		tracer = 0;
	}
	close(channel[1]);

	if (tracer != 0)
	{
		/* This fails without Yama, and is not needed then. */
		(void) prctl(PR_SET_PTRACER, (unsigned long) tracer, 0UL, 0UL, 0UL);
		if (write(channel[0], "", 1) != 1 ||
			read(channel[0], &result, sizeof(result)) != sizeof(result))
			result = ECHILD;
	}
	close(channel[0]);
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return result;
}

static void
syscall_start(void)
{
	if (trace == NULL)
	{
		void	   *memory = mmap(NULL, sizeof(Trace), PROT_READ | PROT_WRITE,
								  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED)
		{
			failure = errno;
			return;
		}
		trace = memory;
	}
	trace->leave = false;
	pin_to_one_cpu();
	failure = launch_tracer();
}

static void
syscall_read(Reading *now)
{
	if (trace != NULL)
		*now = trace->calls;
}

static void
syscall_stop(void)
{
	if (tracer != 0)
	{
		int			status = 0;

		/* The wait is itself the system call at which the tracer looks. */
		trace->leave = true;
		while (waitpid(tracer, &status, 0) < 0 && errno == EINTR)
			;
		if (failure == 0 && !WIFEXITED(status))
			failure = ECHILD;
		(void) prctl(PR_SET_PTRACER, 0UL, 0UL, 0UL, 0UL);
		tracer = 0;
	}
	if (pinned)
		(void) sched_setaffinity(0, sizeof(usual_cpus), &usual_cpus);
	pinned = false;
}

static const char *
explain_failure(void)
{
	switch (failure)
	{
		case EPERM:
		case EACCES:
			return "the backend may not be traced; kernel.yama.ptrace_scope must be 0 or 1, "
				"seccomp must allow ptrace, and no debugger may be attached";
		case EIO:
			return "counting system calls needs Linux 5.3 or later";
		case ENOSYS:
			return "this system has no ptrace, as under an emulator; use an image for this CPU";
		case ECHILD:
			return "the process that counted system calls was killed";
		default:
			return psprintf("the backend could not be traced: %s", strerror(failure));
	}
}

static char *
count_name(int number)
{
	for (size_t i = 0; i < lengthof(known); i++)
	{
		if (known[i].number == number)
			return psprintf("syscall.%s", known[i].name);
	}
	if (number == COUNT_SLOTS - 1)
		return "syscall.other";
	return psprintf("syscall.number_%d", number);
}

static void
syscall_report(const Reading *before, const Reading *after)
{
	int64		total = 0;

	if (failure != 0)
	{
		count_emit_missing("syscall", explain_failure());
		return;
	}
	for (int number = 0; number < COUNT_SLOTS; number++)
	{
		int64		calls = after->slot[number] - before->slot[number];

		if (calls > 0)
			count_emit(count_name(number), calls);
		total += calls;
	}
	count_emit("syscalls", total);
}

static bool
syscall_failed(void)
{
	return failure != 0;
}

#else							/* !__linux__ */

static void
syscall_start(void)
{
}

static void
syscall_read(Reading *now)
{
}

static void
syscall_stop(void)
{
}

static void
syscall_report(const Reading *before, const Reading *after)
{
	count_emit_missing("syscall", "counting system calls needs Linux; try --pg docker:18");
}

static bool
syscall_failed(void)
{
	return true;
}

#endif							/* __linux__ */

const Meter syscall_meter = {"syscall", syscall_start, syscall_read, syscall_stop, syscall_report, syscall_failed};
