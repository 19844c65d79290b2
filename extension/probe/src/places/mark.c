/*
 * mark.c
 *		Shows the backend's place to perf, as a frame of its stack.
 *
 * perf takes a copy of the stack, and of no other memory. So the outermost hook
 * runs under a frame with a word, the mark, that the unwind tables call its return
 * address. The word points into place_marks, a function that is never run and has
 * a byte for each place. Any unwinder then reports a frame whose address gives the
 * place, at the very instant of the sample.
 *
 * Nothing returns to the mark, and the real return address is left alone. This is
 * for x86-64; elsewhere splab goes by the nearest glance.
 */
#include "postgres.h"

#include "places/places.h"

/* This has the place while there is no such frame. */
volatile Mark place_no_mark = MARK_OF(ROOT_PLACE);
volatile Mark *volatile place_mark = &place_no_mark;
void		(*place_marked_hook) (void);

#if defined(__linux__) && defined(__x86_64__) && defined(__LP64__)

/* Enough for any hook. Those that a hook lacks are passed on, and never used. */
#define WORDS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h

extern INTERNAL uintptr_t through_mark(WORDS);

/*
 * An unwinder looks a return address up one byte earlier, so through_marks begins
 * one byte before place_marks. After the first push, the tables put the top of
 * the frame just above the mark.
 */
__asm__(
		"	.pushsection .text\n"
		"	.globl through_mark, place_marks\n"
		"	.hidden through_mark, place_marks\n"
		"	.type through_mark, @function\n"
		"through_mark:\n"
		"	.cfi_startproc\n"
		"	push place_no_mark(%rip)\n"
		"	mov %rsp, place_mark(%rip)\n"
		"	push 24(%rsp)\n"
		"	.cfi_adjust_cfa_offset 8\n"
		"	push 24(%rsp)\n"
		"	.cfi_adjust_cfa_offset 8\n"
		"	call *place_marked_hook(%rip)\n"
		"	add $24, %rsp\n"
		"	.cfi_adjust_cfa_offset -16\n"
		"	ret\n"
		"	.cfi_endproc\n"
		"	.size through_mark, . - through_mark\n"
		"	.type through_marks, @function\n"
		"through_marks:\n"
		"	.cfi_startproc\n"
		"	int3\n"
		"place_marks:\n"
		"	.fill " CppAsString2(MAX_PLACES) ", 1, 0xcc\n"
		"	.cfi_endproc\n"
		"	.size through_marks, . - through_marks\n"
		"	.popsection\n");

/* The mark must never be written once its frame has gone. */
static uintptr_t
through_outermost_hook(WORDS)
{
	volatile uintptr_t result = 0;

	PG_TRY();
	{
		result = through_mark(a, b, c, d, e, f, g, h);
	}
	PG_CATCH();
	{
		place_mark = &place_no_mark;
		PG_RE_THROW();
	}
	PG_END_TRY();
	place_mark = &place_no_mark;
	return result;
}

void		(*const place_mark_and_call) (void) = (void (*) (void)) through_outermost_hook;

#else

const char	place_marks[MAX_PLACES] = {0};
void		(*const place_mark_and_call) (void) = NULL;

#endif
