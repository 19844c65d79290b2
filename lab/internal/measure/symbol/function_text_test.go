package symbol

import (
	"bytes"
	"testing"
)

const layouts = `#include "postgres.h"
PG_FUNCTION_INFO_V1(first);
Datum
first(int a,
	  int b)
{
	if (a)
	{

		goto done;
	}
done:
#ifdef X
	return 1;
#endif
}
/* A comment. */
static int second(void) {
  return 2;
}
int third(void) { return 3; }
int unfinished(void) {`

func TestFunctionAround(t *testing.T) {
	lines := bytes.Split([]byte(layouts), []byte("\n"))
	for line, want := range map[int][2]int{
		4: {3, 16}, 6: {3, 16}, 10: {3, 16}, 14: {3, 16}, 16: {3, 16},
		18: {18, 20}, 19: {18, 20}, 21: {21, 21}, 22: {1, 0}, 99: {1, 0},
	} {
		if from, to, _ := functionAround(lines, line-1); [2]int{from + 1, to} != want {
			t.Errorf("line %d is in lines %d to %d, want %v", line, from+1, to, want)
		}
	}
}

func FuzzFunctionAround(f *testing.F) {
	f.Add([]byte(layouts), 9)
	f.Fuzz(func(t *testing.T, text []byte, at int) {
		lines := bytes.Split(text, []byte("\n"))
		if from, to, found := functionAround(lines, at); found && (from > at || to <= at || to > len(lines)) {
			t.Errorf("line %d is in %d to %d", at, from, to)
		}
	})
}
