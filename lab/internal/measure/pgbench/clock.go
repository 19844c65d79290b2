package pgbench

import "time"

// clock tells how long a process had run at some moment.
type clock struct {
	started time.Time
	pauses  []pause
}

type pause struct{ from, to time.Time }

func (c *clock) pause(now time.Time)  { c.pauses = append(c.pauses, pause{from: now, to: now}) }
func (c *clock) resume(now time.Time) { c.pauses[len(c.pauses)-1].to = now }

func (c *clock) at(moment time.Time) time.Duration {
	ran := moment.Sub(c.started)
	for _, p := range c.pauses {
		if !moment.After(p.from) {
			break
		}
		ran -= min(moment.Sub(p.from), p.to.Sub(p.from))
	}
	return ran
}
