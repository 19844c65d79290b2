package ingest

import (
	"fmt"

	"github.com/google/pprof/profile"
)

// Contents are the profiles of one file. Only the text of perf report or perf top has several:
// its tables, from the top and then from the left.
type Contents struct {
	only   *profile.Profile
	report *report
}

func single(p *profile.Profile, err error) (Contents, error) { return Contents{only: p}, err }

// Len is the number of profiles.
func (c Contents) Len() int {
	if c.report == nil {
		return 1
	}
	return len(c.report.tables)
}

// Default returns the profile to read when none is asked for. It has a warning if there are others.
func (c Contents) Default() (*profile.Profile, error) {
	if c.report == nil {
		return c.only, nil
	}
	return c.report.choose()
}

// Nth returns a profile by its number, from 1.
func (c Contents) Nth(n int) (*profile.Profile, error) {
	switch {
	case c.Len() == 1 && n != 1:
		return nil, fmt.Errorf("there is only one profile in it; leave out #%d", n)
	case n < 1 || n > c.Len():
		return nil, fmt.Errorf("the text has %d profiles; choose from #1 to #%[1]d", c.Len())
	case c.report == nil:
		return c.only, nil
	}
	t := c.report.tables[n-1]
	return c.report.read(t, t.events)
}
