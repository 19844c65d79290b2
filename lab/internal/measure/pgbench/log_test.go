package pgbench

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

const ms = time.Millisecond

var epoch = time.Unix(1_700_000_000, 0)

// step is a transaction: how long it takes, and how it fails, if it does.
type step struct {
	took    time.Duration
	failure string
}

// logged has each client, in a lane of its own, begin at 10 ms and do its steps until the end.
func logged(t *testing.T, c clock, end time.Duration, clients ...func(n int, now time.Duration) step) *Log {
	text := "0m0.000s 0m0.000s\n0m0.020000s 0m1.010000s\n"
	var lanes []lane
	for i, next := range clients {
		lanes = append(lanes, lane{first: i, clients: 1})
		var lines strings.Builder
		for n, now := 0, 10*ms; now < end; n++ {
			s := next(n, now)
			now += s.took
			at := epoch.Add(now)
			fmt.Fprintln(&lines, 0, n+1, cmp.Or(s.failure, fmt.Sprint(s.took.Microseconds())), 0, at.Unix(),
				at.Nanosecond()/1000)
		}
		text += lines.String() + "\n"
	}
	log, err := readLog(bufio.NewScanner(strings.NewReader(text)), lanes)
	if err != nil {
		t.Fatal(err)
	}
	c.started = epoch
	log.setClock(c, 0)
	return log
}

func always(took time.Duration) func(int, time.Duration) step {
	return func(int, time.Duration) step { return step{took: took} }
}

func wantNear(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if (got - want).Abs() > want/50 {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func meanOf(spent time.Duration, succeeded float64) time.Duration {
	return time.Duration(float64(spent) / succeeded)
}

func TestTimeOfAWindow(t *testing.T) {
	w := Window{From: 105 * ms, To: 355 * ms}
	slow := logged(t, clock{}, time.Second, always(100*ms), always(100*ms))
	wantNear(t, "a time that does not divide the window", meanOf(slow.Within(w)), 100*ms)
	if slow.CPU != 1030*ms || slow.Transactions != 20 {
		t.Errorf("%v of CPU for %d transactions", slow.CPU, slow.Transactions)
	}

	failing := logged(t, clock{}, time.Second, func(n int, _ time.Duration) step {
		return []step{{took: ms}, {ms / 10, "serialization"}, {ms / 10, "deadlock"},
			{ms / 20, "deadlock"}}[n%4]
	})
	wantNear(t, "the time among quick failures", meanOf(failing.Within(w)), 1250*time.Microsecond)
	latencies := map[time.Duration]int64{}
	failing.AddLatencies(w, latencies)
	if !maps.Equal(latencies, map[time.Duration]int64{ms: 200}) ||
		failing.Failures.Deadlock != 2*failing.Failures.Serialization {
		t.Errorf("the latencies are %v, and the failures %+v", latencies, failing.Failures)
	}

	stalling := logged(t, clock{}, time.Second, func(_ int, now time.Duration) step {
		if now == 305*ms {
			return step{took: time.Second}
		}
		return step{took: ms}
	})
	wantNear(t, "the time with a stall that outlasts the window", meanOf(stalling.Through(w)), 1200*ms/201)
}

func TestPausesAreNoTime(t *testing.T) {
	var c clock
	c.pause(epoch.Add(100*ms + ms/2))
	c.resume(epoch.Add(600*ms + ms/2))
	log := logged(t, c, time.Second, func(_ int, now time.Duration) step {
		if now == 100*ms {
			return step{took: 501 * ms}
		}
		return step{took: ms}
	})
	w := Window{From: 50 * ms, To: 150 * ms}
	latencies := map[time.Duration]int64{}
	log.AddLatencies(w, latencies)
	wantNear(t, "the time", meanOf(log.Within(w)), ms)
	if !maps.Equal(latencies, map[time.Duration]int64{ms: 100}) {
		t.Errorf("the latencies are %v", latencies)
	}
}

func TestPace(t *testing.T) {
	const quick = 50 * time.Microsecond
	firstTakes := func(took time.Duration) func(int, time.Duration) step {
		return func(n int, _ time.Duration) step {
			if n == 0 {
				return step{took: took}
			}
			return step{took: quick}
		}
	}
	filling := func(_ int, now time.Duration) step {
		if now < 400*ms {
			return step{took: 3 * quick}
		}
		return step{took: quick}
	}
	every := func(so int, rare step) func(int, time.Duration) step {
		return func(n int, _ time.Duration) step {
			if n%so == so-1 {
				return rare
			}
			return step{took: quick}
		}
	}
	for _, c := range []struct {
		name        string
		other       func(int, time.Duration) step
		ran         time.Duration
		enough      bool
		warm        time.Duration // at least
		turn, whole time.Duration
	}{
		{"quick", always(quick), 300 * ms, true, 10 * ms, shortestTurn, shortestWhole},
		{"one client is cold", firstTakes(250 * ms), 300 * ms, false, 0, 0, 0},
		{"that for longer", firstTakes(250 * ms), 600 * ms, true, 260 * ms, shortestTurn, shortestWhole},
		{"caches fill", filling, 650 * ms, false, 0, 0, 0},
		{"those for longer", filling, 1300 * ms, true, 400 * ms, shortestTurn, shortestWhole},
		{"one stall", every(3000, step{took: 80 * ms}), 300 * ms, false, 0, 0, 0},
		{"stalls", every(3000, step{took: 80 * ms}), 1200 * ms, true, 10 * ms, 0, 320 * ms},
		{"deadlocks", every(100, step{time.Second, "deadlock"}), 300 * ms, true, 10 * ms, 0, longestBursty},
	} {
		pace, enough := logged(t, clock{}, c.ran, always(quick), c.other).Pace(c.ran, false)
		if enough != c.enough || enough && (pace.WarmUp < c.warm || pace.WarmUp > 2*c.warm ||
			pace.Turn() != c.turn || pace.Whole() != c.whole) {
			t.Errorf("%s: enough is %t; %+v has turns of %v, or else %v", c.name, enough, pace,
				pace.Turn(), pace.Whole())
		}
	}
}

func TestOrderOfCPUs(t *testing.T) {
	for described, want := range map[string][]int{
		"Cpus_allowed:\tf\n0-1\n0-1\n2-3\n2-3\n":  {0, 2, 1, 3},
		"Cpus_allowed:\te\n0,2\n1,3\n0,2\n1,3\n":  {1, 2, 3},
		"Cpus_allowed:\t00000001,00000002\n":      {1, 32},
		"grep: /proc/self/status: No such file\n": nil,
	} {
		if got := orderCPUs(described); !slices.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", described, got, want)
		}
	}
}

func FuzzOutput(f *testing.F) {
	f.Add("0m0s 0m0s\n0m1s 0m0s\n1 1 50 0 1700000000 5\n0 1 deadlock 0 1700000001 0\n\n")
	f.Add("pgbench: error: client 0 script 0 aborted in command 99999999999999999999 query 0: ERROR:  x\n")
	f.Add("Cpus_allowed: f,f\n0-1\n")
	f.Fuzz(func(t *testing.T, text string) {
		orderCPUs(text)
		said := readComplaints(strings.NewReader(text))
		job := Job{Program: &Program{}, Script: Script{places: []string{"a.sql:1"}}}
		said.failedAt(job.Script)
		if said.explain(job, "2") == nil {
			t.Fatal("a failure has no error")
		}
		log, err := readLog(bufio.NewScanner(strings.NewReader(text)), []lane{{clients: 2}})
		if err != nil {
			return
		}
		log.setClock(clock{started: epoch}, 0)
		log.Pace(time.Second, false)
		succeeded := log.Succeeded(Window{To: time.Second})
		if succeeded > float64(log.Transactions-log.Failures.Total()) {
			t.Fatalf("%v of %d succeeded", succeeded, log.Transactions)
		}
	})
}
