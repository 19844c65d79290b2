package profiler

import (
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server/cluster"
)

// A fault in another thread, while the backend's own thread walks its stack, is not the unwinder's.
func TestSelfSamplerLeavesOtherThreadsAlone(t *testing.T) {
	srv := labtest.ServerWith(t, "local", cluster.Options{}, "testdata/threads")
	conn := labtest.Connect(t, srv, labtest.Database(t, srv))
	for _, function := range []string{"handle_faults()", "fault_in_thread(int)", "ticks_in_thread()"} {
		must(t, conn.Exec(t.Context(), "create function "+function+" returns int language c as 'threads'"))
	}
	must(t, conn.Exec(t.Context(), "select handle_faults(), splab.sampler_start(50, 262144)"))
	for _, step := range []struct{ sql, want string }{
		{"select fault_in_thread(10000)", "10000"},
		{"select ticks_in_thread()", "0"},
	} {
		if got, err := conn.Value(t.Context(), step.sql); got != step.want || err != nil {
			t.Fatalf("%s gave %q, %v; want %s", step.sql, got, err, step.want)
		}
	}
	must(t, conn.Exec(t.Context(), "select splab.sampler_stop()"))
}
