//go:build slow

package counter

import (
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

func TestSlowOnEveryVersion(t *testing.T) {
	testVersions(t, "conda:12", "conda:13", "conda:14", "conda:16", "conda:17", "conda:18")
}

func TestSlowIOWorkersAreSaidToBeLeftOut(t *testing.T) {
	workers := cluster.Options{Settings: map[string]string{"io_method": "worker"}}
	srv := labtest.ServerWith(t, "conda:18", workers)
	f := newFixture(t, srv, labtest.Database(t, srv))
	got := f.count(t, "select count(*) from sample", resetBy("select splab.evict_buffers()"))
	if len(got.Diagnostics) == 0 || got.Diagnostics[0].Code != record.PartlyCounted {
		t.Errorf("the warnings are %v", got.Diagnostics)
	}
}
