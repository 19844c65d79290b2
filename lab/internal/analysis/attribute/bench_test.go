//go:build slow

package attribute

import (
	"fmt"
	"testing"

	"splab/lab/internal/record"
)

// BenchmarkExplainAtTheLimitOfPlaces has as many places as the probe can tell apart: a function
// that runs a different statement each time. Each turn reads a new profile, as a command does.
func BenchmarkExplainAtTheLimitOfPlaces(b *testing.B) {
	const (
		mostPlaces = 131072
		stacks     = 2000
	)
	e := billing("rate", 4)
	for len(e.Places)+3 <= mostPlaces {
		id := len(e.Places)
		sql := fmt.Sprint("select c", id)
		e.Places = append(e.Places,
			record.Place{Kind: record.InStatement, Parent: onQuery, Name: sql, Calls: 1},
			record.Place{Kind: record.InPlanning, Parent: id, Calls: 1},
			record.Place{Kind: record.InNode, Parent: id, Name: "Seq Scan", Relation: "discount"})
	}
	recorded := newBuilder()
	recorded.SampleType = record.BothClocks()
	for i := range stacks {
		recorded.at(i*(len(e.Places)/stacks), "PostgresMain;ExecScan", 1)
	}
	recorded.within(e)
	for b.Loop() {
		p := newBuilder()
		p.SampleType, p.Sample, p.Comments = recorded.SampleType, recorded.Sample, recorded.Comments
		rows := ExplainBy(p.timed(100), record.View{By: record.ByStatement}).Rows
		if len(rows) < mostPlaces/2 {
			b.Fatalf("there are only %d rows", len(rows))
		}
	}
}
