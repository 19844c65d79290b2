package dataset

import (
	"testing"
	"time"
)

func TestOnlyASetupThatIsSlowerThanItsRestoreIsKept(t *testing.T) {
	for _, c := range []struct {
		took  time.Duration
		bytes int64
		want  bool
	}{
		{1900 * time.Millisecond, 30e6, false},
		{2 * time.Second, 30e6, true},
		{5 * time.Second, 1e9, false},
		{30 * time.Second, 1e9, true},
	} {
		if got := KeepSlow(c.took, c.bytes); got != c.want {
			t.Errorf("KeepSlow(%s, %d) = %t", c.took, c.bytes, got)
		}
	}
}
