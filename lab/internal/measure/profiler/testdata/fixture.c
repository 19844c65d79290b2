/*
 * fixture.c
 *		Functions for the samplers' tests: some with a known cost, and some
 *		that are as hard as possible on an unwinder in a signal handler.
 *
 * Each takes a number of repeats and returns a bigint.
 */
#include "postgres.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "fmgr.h"
#include "plpgsql.h"

PG_MODULE_MAGIC;

#define FIXTURE(name) \
	PG_FUNCTION_INFO_V1(name); \
	Datum name(PG_FUNCTION_ARGS)

#define REPEAT for (int32 i = 0, repeats = PG_GETARG_INT32(0); i < repeats; i++)

/* Each step needs the one before, so the cost is in proportion to the repeats. */
#define SPIN(name, factor) \
	FIXTURE(name) \
	{ \
		uint64		x = 1; \
		REPEAT x = (x ^ x >> 7) * factor + 1; \
		PG_RETURN_INT64(x >> 1); \
	}

SPIN(planted, UINT64CONST(0x9E3779B97F4A7C15))
SPIN(other_spin, UINT64CONST(0xD1B54A32D192ED03))

/* This is not inlined, so that its stacks have a frame of burn(). */
static pg_noinline int64
cpu_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Uses so many microseconds of CPU, however fast or busy the machine is. */
FIXTURE(burn)
{
	for (int64 end = cpu_microseconds() + PG_GETARG_INT32(0); cpu_microseconds() < end;)
	{
		for (volatile int i = 0; i < 20000; i++)
			;
	}
	PG_RETURN_INT64(0);
}

/* A plugin of PL/pgSQL. It counts the statements for which it has all that it should. */
static PLpgSQL_plugin plugin;
static int64 plugin_statements;

static void
plugin_setup(PLpgSQL_execstate *estate, PLpgSQL_function *func)
{
	estate->plugin_info = func;
}

static void
plugin_statement(PLpgSQL_execstate *estate, PLpgSQL_stmt *stmt)
{
	plugin_statements += estate->plugin_info == estate->func && plugin.assign_expr != NULL;
}

FIXTURE(start_plugin)
{
	plugin = (PLpgSQL_plugin) {.func_setup = plugin_setup, .stmt_beg = plugin_statement, .stmt_end = plugin_statement};
	*find_rendezvous_variable("PLpgSQL_plugin") = &plugin;
	PG_RETURN_INT64(0);
}

FIXTURE(plugin_count)
{
	PG_RETURN_INT64(plugin_statements);
}

/* Spins beneath a frame whose pages it does not use. */
FIXTURE(large_frame)
{
	char		unused[40000];

	__asm__ volatile (""::"r"(unused):"memory");
	PG_RETURN_INT64(DatumGetInt64(planted(fcinfo)) + 1);
}

/* A sleep, in microseconds, that any signal cuts short. */
FIXTURE(nap)
{
	pg_usleep(PG_GETARG_INT32(0));
	PG_RETURN_INT64(0);
}

FIXTURE(touch_pages)
{
	Size		size = (Size) PG_GETARG_INT32(0) * 4096;
	volatile char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		elog(ERROR, "mmap: %m");
	madvise((void *) pages, size, MADV_NOHUGEPAGE);
	REPEAT pages[(Size) i * 4096] = 1;
	munmap((void *) pages, size);
	PG_RETURN_INT64(0);
}

FIXTURE(load_and_unload)
{
	REPEAT
	{
		void	   *library = dlopen("libBrokenLocale.so.1", RTLD_NOW);

		if (library == NULL)
			elog(ERROR, "%s", dlerror());
		dlclose(library);
	}
	PG_RETURN_INT64(0);
}

static int
first_module(struct dl_phdr_info *info, size_t size, void *arg)
{
	return 1;
}

/* Spends nearly all its time taking and releasing the loader's lock. */
FIXTURE(take_loader_lock)
{
	REPEAT dl_iterate_phdr(first_module, NULL);
	PG_RETURN_INT64(0);
}

extern void __register_frame(void *frames);
extern void __deregister_frame(void *frames);

/* As a JIT compiler does, which takes the shared unwinder's lock and the heap's. */
FIXTURE(register_frames)
{
	static uint32 frames[] = {12, 0, 0x78010001, 16, 0};	/* one CIE, and the end */

	REPEAT
	{
		__register_frame(frames);
		__deregister_frame(frames);
	}
	PG_RETURN_INT64(0);
}

FIXTURE(jump)
{
	sigjmp_buf	back;

	for (volatile int32 i = 0; i < PG_GETARG_INT32(0); i++)
		if (sigsetjmp(back, 0) == 0)
			siglongjmp(back, 1);
	PG_RETURN_INT64(0);
}

/* Spins under a false unwind rule, given as DWARF bytes. */
#define MISLEAD(name, rule) \
	FIXTURE(name) \
	{ \
		volatile int32 left = PG_GETARG_INT32(0); \
		__asm__ volatile (".cfi_remember_state\n.cfi_escape " rule ::: "memory"); \
		while (left > 0) \
			left--; \
		__asm__ volatile (".cfi_restore_state" ::: "memory"); \
		PG_RETURN_INT64(0); \
	}

MISLEAD(frame_at_zero, "0x0f, 1, 0x30") /* the unwinder faults */
MISLEAD(frame_nonsense, "0x0f, 1, 0x13")	/* drop from an empty stack: it aborts */

FIXTURE(crash)
{
	PG_RETURN_INT64(*(volatile int *) (uintptr_t) PG_GETARG_INT32(0));
}

static char *safepoint;
static volatile int64 safepoints_reached;

/* Like a runtime's handler, it knows its own faults and takes others for a crash. */
static void
reach_safepoint(int signo, siginfo_t *info, void *context)
{
	if (info->si_addr != safepoint)
		abort();
	safepoints_reached++;
	mprotect(safepoint, 1, PROT_READ);
}

FIXTURE(start_runtime)
{
	struct sigaction action = {.sa_sigaction = reach_safepoint, .sa_flags = SA_SIGINFO};

	safepoint = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGSEGV, &action, NULL);
	PG_RETURN_INT64(0);
}

FIXTURE(fault_on_purpose)
{
	REPEAT
	{
		mprotect(safepoint, 1, PROT_NONE);
		(void) *(volatile char *) safepoint;
	}
	PG_RETURN_INT64(safepoints_reached);
}
