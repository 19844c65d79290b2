//go:build slow

package container_test

import (
	"slices"
	"testing"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/record"
)

func TestSlowExtensionInContainer(t *testing.T) {
	srv, database := labtest.Awkward(t, "docker:"+need(t, postgresImage))
	results, err := counter.CollectMemory(t.Context(), counter.Result{
		Server: srv, Open: labtest.Opener(srv, database, "select request('allocset', 500)"),
	})
	if err != nil {
		t.Fatal(err)
	}
	want := record.Request{
		Category: record.Copying,
		Name:     "ask_copy",
		Amount:   record.Amount{Calls: 1000, Bytes: 30_000},
	}
	if got := attribute.Requests(results[record.Key{}].Copies, record.Copying); !slices.Contains(got, want) {
		t.Errorf("the copies are %v", got)
	}
	labtest.Relinks(t, srv, database)
}
