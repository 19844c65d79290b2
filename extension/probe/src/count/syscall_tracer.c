/*
 * syscall_tracer.c
 *		A process that counts its parent's system calls with ptrace.
 *
 * This runs in a fork of a backend, so it must keep away from PostgreSQL's
 * shared memory, its error handling and its exit callbacks.
 */
#include "postgres.h"

#ifdef __linux__

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "count/syscall.h"

/*
 * PTRACE_GET_SYSCALL_INFO is the same on every architecture. It came with
 * Linux 5.3, and the headers at hand may be older than the kernel.
 */
#define GET_SYSCALL_INFO 0x420e
#define SYSCALL_INFO_ENTRY 1
#define EVENT_STOP 128
#define SYSCALL_STOP (SIGTRAP | 0x80)

typedef struct SyscallInfo
{
	uint8		op;
	uint8		padding[3];
	uint32		arch;
	uint64		instruction_pointer;
	uint64		stack_pointer;
	uint64		number;			/* valid on entry */
} SyscallInfo;

/* The C libraries disagree on the type of ptrace()'s first argument. */
static long
request(long what, pid_t pid, long addr, long data)
{
	return syscall(SYS_ptrace, what, (long) pid, addr, data);
}

static bool
inspect(pid_t backend, SyscallInfo *info)
{
	return request(GET_SYSCALL_INFO, backend, sizeof(*info), (long) info) >= 0;
}

/* Returns false when the backend has ended. */
static bool
await_stop(pid_t backend, int *status)
{
	return waitpid(backend, status, __WALL) == backend && WIFSTOPPED(*status);
}

/* Lets the backend go on as it would have, had it not been traced. */
static void
resume(pid_t backend, int status)
{
	int			signo = WSTOPSIG(status);

	if (status >> 16 == EVENT_STOP)
		request(signo == SIGTRAP ? PTRACE_SYSCALL : PTRACE_LISTEN, backend, 0, 0);
	else
		request(PTRACE_SYSCALL, backend, 0, signo == SYSCALL_STOP ? 0 : signo);
}

/* Returns 0 or an errno. */
static int
attach(pid_t backend)
{
	SyscallInfo info;
	int			status;

	if (request(PTRACE_SEIZE, backend, 0, PTRACE_O_TRACESYSGOOD) < 0 ||
		request(PTRACE_INTERRUPT, backend, 0, 0) < 0)
		return errno;
	if (!await_stop(backend, &status))
		return ESRCH;
	if (!inspect(backend, &info))
		return errno;
	resume(backend, status);
	return 0;
}

static void
follow(pid_t backend, volatile Trace *trace)
{
	int			status;

	while (await_stop(backend, &status))
	{
		SyscallInfo info;

		if (WSTOPSIG(status) == SYSCALL_STOP)
		{
			if (trace->leave)
			{
				request(PTRACE_DETACH, backend, 0, 0);
				return;
			}
			if (inspect(backend, &info) && info.op == SYSCALL_INFO_ENTRY)
				trace->calls.slot[Min(info.number, COUNT_SLOTS - 1)]++;
		}
		resume(backend, status);
	}
}

void
syscall_tracer_main(pid_t backend, int channel, volatile Trace *trace)
{
	char		go;

	if (read(channel, &go, 1) == 1)
	{
		int			failure = attach(backend);

		if (write(channel, &failure, sizeof(failure)) == sizeof(failure) && failure == 0)
			follow(backend, trace);
	}

	/*
	 * Always 0: a postmaster that is process 1 of a container inherits an
	 * orphaned tracer, and may take any other status for a crash.
	 */
	_exit(0);
}

#endif							/* __linux__ */
