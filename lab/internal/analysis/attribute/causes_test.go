package attribute

import (
	"fmt"
	"testing"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

func TestCauseIsSomethingToChange(t *testing.T) {
	const (
		start  = "_start;__libc_start_call_main;main;ServerLoop;PostgresMain"
		commit = start + ";CommitTransaction"
		sleep  = ";LockSharedObject;LockAcquire;ProcSleep;WaitLatch;WaitEventSetWait;epoll_wait;[waiting]"
		input  = start + ";postgres!uuid_in"
	)
	type stacks = map[string]int64
	for name, c := range map[string]struct {
		base, new stacks
		want      string
	}{
		"a frame that every whole stack has": {
			stacks{start: 1000, "[waiting]": 1000}, stacks{start: 5000, "[waiting]": 1000}, "[]",
		},
		"the way to sleep": {
			stacks{commit: 1000}, stacks{commit: 1000, commit + ";PreCommit_Notify" + sleep: 4000},
			"[PreCommit_Notify]",
		},
		"renamed": {
			stacks{input + ";postgres!uuid_parse": 5000, start: 1000},
			stacks{input + ";postgres!uuid_parse_fast": 500, start: 1000}, "[uuid_in]",
		},
		"inlined": {
			stacks{input + ";postgres!uuid_parse": 50000, start: 10000},
			stacks{input: 20000, start: 10000}, "[uuid_in]",
		},
		"really new": {
			stacks{input: 1000, start: 1000},
			stacks{input: 1000, input + ";postgres!uuid_check": 4000, start: 1000}, "[uuid_check]",
		},
	} {
		build := func(id string, of stacks) Source {
			b := newBuilder("samples")
			var total int64
			for stack, n := range of {
				b.add(stack, n)
				total += n
			}
			for _, m := range b.Mapping {
				m.BuildID = id
			}
			return b.timed(float64(total))
		}
		base, new := build("old", c.base), build("new", c.new)
		functions := []record.Symbol{}
		for _, cause := range Diff(base, new, within(new.NsPerUnit.Value/base.NsPerUnit.Value, 0.01)).Causes {
			functions = append(functions, cause.Functions...)
		}
		if got := fmt.Sprint(functions); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestNewFunctionOfTheServerTakesItsFilesCategory(t *testing.T) {
	b := newBuilder("samples").add("postgres!ExecScan;postgres!zz_beside", 50).
		add("postgres!ExecScan;postgres!zz_alone", 30).add("postgres!numeric_add", 15).
		add("postgres!zz_lost", 5)
	for text, file := range map[string]string{
		"postgres!zz_beside": "numeric.c", "postgres!numeric_add": "numeric.c", "postgres!zz_alone": "new.c",
	} {
		f := b.locations[text].Line[0].Function
		f.Filename = file
		b.Function = append([]*profile.Function{f}, b.Function...)
	}
	var got string
	for _, cost := range Explain(b.untimed()).Costs {
		got += fmt.Sprintf("%s %.0f, ", cost.Category, 100*cost.Share)
	}
	if want := "numeric 65, scan 30, other 5, "; got != want {
		t.Errorf("got %s", got)
	}
}
