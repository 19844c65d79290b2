//go:build slow

package exttest

import (
	"fmt"
	"testing"

	"splab/lab/internal/labtest"
)

func TestSlowEveryVersion(t *testing.T) {
	for major := 12; major <= 18; major++ {
		spec := fmt.Sprint("conda:", major)
		t.Run(spec, func(t *testing.T) {
			srv := labtest.Server(t, spec)
			sessions(t, srv)
			bin := value(t, labtest.Connect(t, srv, "postgres"), "select setting from pg_config where name = 'BINDIR'")
			sources, flags := installcheck(t, bin)
			run(t, sources, "make", append(flags, "-C", "probe")...)
		})
	}
}
