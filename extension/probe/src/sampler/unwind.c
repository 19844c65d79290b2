/*
 * unwind.c
 *		Walk the stack from a signal handler, wherever the signal landed.
 *
 * The walking is left to the C runtime's unwinder, which reads .eh_frame and
 * so needs no frame pointers. Called in the usual way, through backtrace(),
 * it is not safe in a handler, for three reasons. Each has its answer here.
 *
 * 1. Once a JIT compiler has registered frames with it, it takes a mutex and
 *	  calls malloc(). We link a private copy (-static-libgcc), which nothing
 *	  else can enter or register with. A stack ends at JIT-compiled code.
 *
 * 2. Before GCC 12 and glibc 2.35 it finds modules with dl_iterate_phdr(),
 *	  whose lock an interrupted dlopen() may be half-way through taking. The
 *	  linker sends our copy to a list made outside the handler. Newer versions
 *	  call _dl_find_object(), which is made for handlers.
 *
 * 3. It trusts the unwind tables, which can be wrong in hand-written assembly
 *	  such as longjmp(), and then it faults or aborts. We catch both. As it
 *	  holds no lock and owns no memory, it can be abandoned at any point.
 */
#include "postgres.h"

#include "sampler/sampler.h"

#ifdef SAMPLER_SUPPORTED

#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <unwind.h>

#define MAX_MODULES 512

/* The handler's own frames come first; this many is more than it has. */
#define MAX_OWN_FRAMES 16

typedef int (*ModuleCallback) (struct dl_phdr_info *, size_t, void *);

typedef struct Walk
{
	Tick	   *tick;
	int			own_frames;
	bool		past_handler;
} Walk;

/* The other ends of the Makefile's --wrap options. */
extern int	__real_dl_iterate_phdr(ModuleCallback callback, void *arg);
extern int	__wrap_dl_iterate_phdr(ModuleCallback callback, void *arg) __attribute__((visibility("hidden")));
extern void __real_abort(void) __attribute__((noreturn));
extern void __wrap_abort(void) __attribute__((noreturn, visibility("hidden")));

static struct dl_phdr_info modules[MAX_MODULES];
static int	nmodules;

static sigjmp_buf abandon;
static volatile sig_atomic_t walking;
static pthread_t walker;		/* the one thread that gets the timer's signal */

/* On arm64 a return address that fails pointer authentication raises SIGILL. */
static const int faults[] = {SIGSEGV, SIGBUS, SIGILL};
static struct sigaction displaced[NSIG];	/* by signal */

/*
 * Is the calling thread in the middle of a walk? Signal handlers are shared
 * with any threads that an extension has started, and those must not jump onto
 * the walker's stack. A thread-local flag would not do: in a module that was
 * loaded by dlopen(), a thread's first use of one may call malloc().
 */
static bool
this_thread_is_walking(void)
{
	return walking && pthread_equal(pthread_self(), walker);
}

static int
list_module(struct dl_phdr_info *info, size_t size, void *arg)
{
	modules[nmodules++] = *info;
	return nmodules == MAX_MODULES;
}

int
__wrap_dl_iterate_phdr(ModuleCallback callback, void *arg)
{
	int			result = 0;

	if (!this_thread_is_walking())
		return __real_dl_iterate_phdr(callback, arg);
	for (int i = 0; i < nmodules && result == 0; i++)
		result = callback(&modules[i], sizeof(modules[i]), arg);
	return result;
}

void
__wrap_abort(void)
{
	if (this_thread_is_walking())
		siglongjmp(abandon, 1);
	__real_abort();
}

static bool
is_function(const struct sigaction *action)
{
	return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/*
 * A language's runtime may fault on purpose, to find a null pointer or to stop
 * for its garbage collector, and then carry on. So its handler is called from
 * here, and the guard stays for the ticks that follow.
 */
static void
handle_fault(int signo, siginfo_t *info, void *context)
{
	const struct sigaction *theirs = &displaced[signo];
	bool		sent = info->si_code <= 0;	/* by kill(), not by the CPU */

	if (!sent && this_thread_is_walking())
		siglongjmp(abandon, 1);

	if (!is_function(theirs))
	{
		/* A crash. Step aside, and let it strike again as if we were not here. */
		sigaction(signo, theirs, NULL);
		if (sent)
			raise(signo);
	}
	else if (theirs->sa_flags & SA_SIGINFO)
		theirs->sa_sigaction(signo, info, context);
	else
		theirs->sa_handler(signo);
}

/* Put handle_fault() in front, under the mask and flags that the next expects. */
static void
guard(int signo)
{
	struct sigaction action;

	sigaction(signo, NULL, &displaced[signo]);
	action = displaced[signo];
	action.sa_sigaction = handle_fault;
	action.sa_flags |= SA_SIGINFO;

	/* While the signal is blocked, a fault in a tick could not be caught. */
	if (!(action.sa_flags & SA_NODEFER))
		sigaddset(&action.sa_mask, SIGPROF);
	sigaction(signo, &action, NULL);
}

/* A handler that has been installed over the guard is left in place. */
static void
unguard(int signo)
{
	struct sigaction current;

	sigaction(signo, NULL, &current);
	if (current.sa_sigaction == handle_fault)
		sigaction(signo, &displaced[signo], NULL);
}

static _Unwind_Reason_Code
visit_frame(struct _Unwind_Context *context, void *arg)
{
	Walk	   *walk = arg;
	Tick	   *tick = walk->tick;
	int			interrupted = 0;
	uint64		address = _Unwind_GetIPInfo(context, &interrupted);

	if (!walk->past_handler)
	{
		walk->past_handler = interrupted && address == tick->stack[0];
		return ++walk->own_frames > MAX_OWN_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
	}
	if (address == 0 || tick->depth == SAMPLER_MAX_DEPTH)
		return _URC_END_OF_STACK;

	/* A return address may be past its function's end; the call is not. */
	tick->stack[tick->depth++] = interrupted ? address : address - 1;
	return _URC_NO_REASON;
}

#ifdef __x86_64__

#define INTERRUPTED_AT(context) ((context)->uc_mcontext.gregs[REG_RIP])
#define RESUME_FLAG 0x10000

/*
 * SYSCALL leaves its return address in RCX, and the kernel steps back two
 * bytes to restart a call. A fault sets the resume flag, but so can an
 * interrupt in a string instruction, hence the check that there were faults.
 */
static bool
came_from_kernel(const ucontext_t *context, bool faulted)
{
	const greg_t *regs = context->uc_mcontext.gregs;

	return regs[REG_RCX] == regs[REG_RIP] || regs[REG_RCX] == regs[REG_RIP] + 2 ||
		(faulted && (regs[REG_EFL] & RESUME_FLAG) != 0);
}

#else

#define INTERRUPTED_AT(context) ((context)->uc_mcontext.pc)
#define SVC_0 0xd4000001

/* A system call has just returned or is to be restarted. Faults leave no sign. */
static bool
came_from_kernel(const ucontext_t *context, bool faulted)
{
	const uint32 *code = (const uint32 *) INTERRUPTED_AT(context);

	return code[0] == SVC_0 || code[-1] == SVC_0;
}

#endif

/*
 * Fill in the tick's stack, which must have room for SAMPLER_MAX_DEPTH, and
 * in_kernel. "faulted" tells of page faults since the last tick. For signal
 * handlers only: returning from one is what restores the signal mask.
 */
void
sampler_unwind(const ucontext_t *context, bool faulted, Tick *tick)
{
	Walk		walk = {.tick = tick};

	tick->stack[0] = INTERRUPTED_AT(context);
	tick->depth = 1;
	tick->in_kernel = false;

	if (sigsetjmp(abandon, 0) == 0)
	{
		walking = true;
		tick->in_kernel = came_from_kernel(context, faulted);
		_Unwind_Backtrace(visit_frame, &walk);
	}
	walking = false;
}

static _Unwind_Reason_Code
visit_nothing(struct _Unwind_Context *context, void *arg)
{
	return _URC_END_OF_STACK;
}

/* Take out of a handler's mask the signals that sampler_unwind() must hear. */
void
sampler_unblock_faults(sigset_t *mask)
{
	for (size_t i = 0; i < lengthof(faults); i++)
		sigdelset(mask, faults[i]);
}

/* Make sampler_unwind() safe to call in this thread, until sampler_unwind_end(). */
void
sampler_unwind_begin(void)
{
	/* The unwinder sets itself up on first use, under pthread_once(). */
	_Unwind_Backtrace(visit_nothing, NULL);

	walker = pthread_self();
	nmodules = 0;
	__real_dl_iterate_phdr(list_module, NULL);

	for (size_t i = 0; i < lengthof(faults); i++)
		guard(faults[i]);
}

void
sampler_unwind_end(void)
{
	for (size_t i = 0; i < lengthof(faults); i++)
		unguard(faults[i]);
}

#endif							/* SAMPLER_SUPPORTED */
