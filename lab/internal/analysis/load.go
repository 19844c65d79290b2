package analysis

import (
	"maps"
	"math"
	"slices"
	"time"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// addLoads gives the results that pgbench ran their throughput, latency and main wait.
func addLoads(run *record.Run, seen record.Observed) {
	for i, key := range run.Keys() {
		result := &run.Results[i]
		served := seen.Timings.Of[key].Served
		if served == nil {
			continue
		}
		result.Load = new(served.Load)
		if tps := Throughput(result); tps != nil {
			result.TPS = tps.Value
		}
		result.Latency = percentiles(served.Latencies)
		if profiled, ok := seen.Profiles.Of[key]; ok {
			result.Wait = attribute.MainWait(profiled.Profile)
		}
		if wait := result.Wait; wait != nil && len(wait.Path) > 0 {
			wait.At = record.PlacesOf(seen.Checks[key].Script, sqlscript.WordsOf(wait.Path[0].Name))
		}
	}
}

// Throughput is in transactions a second. It is nil unless pgbench ran the result, and that has a time.
func Throughput(result *record.Result) *record.Estimate {
	if result.Load == nil || result.NsPerUnit == nil {
		return nil
	}
	tps := stats.Scale(result.NsPerUnit.Reciprocal(), float64(result.Clients)*1e9/result.Units)
	return &tps
}

// percentiles are by nearest rank.
func percentiles(counts map[time.Duration]int64) *record.Latency {
	latencies := slices.Sorted(maps.Keys(counts))
	if len(latencies) == 0 {
		return nil
	}
	var total int64
	for _, count := range counts {
		total += count
	}
	at := func(percent float64) int64 {
		rank := int64(math.Ceil(percent * float64(total) / 100))
		i := 0
		for ; rank > counts[latencies[i]]; i++ {
			rank -= counts[latencies[i]]
		}
		return latencies[i].Nanoseconds()
	}
	return &record.Latency{P50: at(50), P95: at(95), P99: at(99)}
}
