package session

import "testing"

func TestWritingRunsOut(t *testing.T) {
	type sample struct {
		wrote     int64
		succeeded float64
	}
	for _, c := range []struct {
		name         string
		once, later  int64
		transactions int
		samples      []sample
		ranOut       bool
	}{
		{"a steady writer", 1, 50, 50, []sample{{990, 1000}, {1010, 1000}}, false},
		{"a queue runs dry", 1, 50, 50, []sample{{990, 1000}, {0, 5000}}, true},
		{"a slow one does", 1, 3, 3, []sample{{5, 5}, {0, 6}, {0, 6}, {0, 6}}, true},
		{"a slow writer's commit misses a sample", 1, 3, 3, []sample{{0, 1}, {2, 1}, {0, 1}, {1, 1}}, false},
		{"all is done at once", 1, 0, 3, []sample{{0, 2}, {0, 2}}, true},
		{"each session writes once", 1, 1, 50, []sample{{0, 5000}}, false},
		{"a rare writer began by writing", 1, 0, 50, []sample{{0, 100}, {1, 100}, {0, 100}}, false},
		{"a rare writer was lucky in its trial", 0, 6, 50, []sample{{25, 1000}, {20, 1000}}, false},
	} {
		w := newWriting(c.once, c.later, c.transactions)
		for _, s := range c.samples {
			w.add(s.wrote, s.succeeded)
		}
		if (w.ranOut != "") != c.ranOut {
			t.Errorf("%s: %+v", c.name, w)
		}
	}
}
