package testenv

import (
	"fmt"
	"time"
)

// backendCPU is SQL for the nanoseconds of CPU time that the backend has used. Linux updates the
// figure at each tick of its scheduler, which is at least every 10 ms.
const backendCPU = "split_part(pg_read_file('/proc/self/schedstat', 0, 64), ' ', 1)::bigint"

// BusySQL returns a query that uses that much of its backend's CPU time, to within 10 ms, however
// fast or busy the machine is. A test uses it where work must outlast a threshold of time, which no
// fixed number of rows does on every machine.
//
// The query never waits, writes nothing, needs little memory and always has the same answer. It
// needs a superuser, and a server on Linux.
func BusySQL(cpu time.Duration) string {
	return RepeatSQL("md5(repeat(i::text, 5000))", cpu)
}

// RepeatSQL is BusySQL with work of the caller's choice: it evaluates expression again and again until
// the CPU time is used. The expression may read i, a bigint that counts from 1, and must not be null.
func RepeatSQL(expression string, cpu time.Duration) string {
	// The subquery reads the clock only once, and CASE makes the work come before each later reading.
	return fmt.Sprintf("select true from (select generate_series(1, 1e15::bigint) i) endless "+
		"where case when %s is not null then %s >= (select %[2]s + %d) end limit 1",
		expression, backendCPU, cpu.Nanoseconds())
}
