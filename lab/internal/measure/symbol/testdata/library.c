/* A library with one of each thing that a stripped build can still tell. */
#include <stdio.h>
#include <string.h>

#define KEEP __attribute__((noinline, noipa))

KEEP static int
leaf(int x)
{
	return x * 7 + 1;
}

KEEP static int
helper(int x)
{
	return leaf(x) + 3;
}

KEEP void
report(const char *file, int line, const char *function)
{
	printf("%s:%d %s\n", file, line, function);
}

KEEP static int
complainer(int x)
{
	if (x < 0)
		report(__FILE__, __LINE__, __func__);
	return x + 5;
}

int
exported(char *to, const char *from, int x)
{
	memcpy(to, from, x);
	return helper(x) * complainer(x);
}

KEEP static int
fast_copy(int x)
{
	return x + 11;
}

static void *
choose_copy(void)
{
	return fast_copy;
}

int			copy(int x) __attribute__((ifunc("choose_copy")));

KEEP static int
orphan(int x)
{
	return x - 13;
}

int			(*table[]) (int) = {orphan};
