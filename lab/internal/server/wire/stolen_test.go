package wire

import (
	"testing"
	"time"
)

func TestStolenTime(t *testing.T) {
	const ms = time.Millisecond
	before := usage{ChildFaults: 1}
	for _, c := range []struct {
		name            string
		backend, client scheduled
		faults          int64
		took            time.Duration
		streamed        bool
		want            time.Duration
	}{
		{name: "short queries alone", backend: scheduled{15 * ms, 4 * ms}, client: scheduled{5 * ms, 3 * ms},
			took: 20 * ms},
		{name: "commits alone", backend: scheduled{5 * ms, ms}, client: scheduled{2 * ms, ms}, took: 20 * ms},
		{
			name: "a streamed reply with waits", backend: scheduled{10 * ms, ms},
			client: scheduled{2 * ms, 8 * ms},
			took:   20 * ms, streamed: true,
		},
		{name: "parallel workers", backend: scheduled{10 * ms, 10 * ms}, faults: 500, took: 20 * ms},
		{name: "another process", backend: scheduled{10 * ms, 8 * ms}, took: 20 * ms, want: 8 * ms},
		{
			name: "another process before both", backend: scheduled{9 * ms, 11 * ms},
			client: scheduled{ms, 10 * ms},
			took:   20 * ms, want: 10 * ms,
		},
	} {
		after := usage{Backend: c.backend, Client: c.client, ChildFaults: 1 + c.faults}
		played := Played{Took: c.took}
		if played.account(before, after, c.streamed); played.Stolen != c.want {
			t.Errorf("%s: %s was stolen, want %s", c.name, played.Stolen, c.want)
		}
	}
}
