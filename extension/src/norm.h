/*
 * norm.h
 *	  The arithmetic of sqrt(sum(col * col)), shared by every way of reading.
 */
#ifndef SPI_TEST_NORM_H
#define SPI_TEST_NORM_H

#include <float.h>
#include <math.h>

#include "fmgr.h"
#include "utils/float.h"

/* A running sum of squares.  All zeroes is the empty sum. */
typedef struct Norm
{
	float8		sum;
	bool		seen;			/* has any value been added? */
} Norm;

/*
 * Add one value that is not null.
 *
 * float8_mul and float8_pl are what SQL's * and sum() call, so overflow and
 * underflow raise SQL's errors, and NaN and infinity spread as they do there.
 * They have nothing to check unless a result is zero or not finite.
 */
static inline void
norm_add(Norm *norm, float8 x)
{
	float8		square = x * x;
	float8		sum = norm->sum + square;

	if (unlikely(!(square > 0 && sum <= DBL_MAX)))
		sum = float8_pl(norm->sum, float8_mul(x, x));
	norm->sum = sum;
	norm->seen = true;
}

/* The SQL function's result.  Like sum(), it is null when no value was seen. */
static inline Datum
norm_result(FunctionCallInfo fcinfo, const Norm *norm)
{
	if (!norm->seen)
		PG_RETURN_NULL();
	PG_RETURN_FLOAT8(sqrt(norm->sum));
}

#endif							/* SPI_TEST_NORM_H */
