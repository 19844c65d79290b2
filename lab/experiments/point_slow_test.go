//go:build slow

package experiments_test

import (
	"math"
	"path/filepath"
	"testing"

	"splab/lab"
	"splab/lab/internal/labtest"
)

// BenchmarkPointResolution times point on two copies of one server. It resolves
// a change of 2% if the interval's half-width and the error are well under that.
func BenchmarkPointResolution(b *testing.B) {
	labtest.Need(b, "conda:18")
	for _, variants := range []string{"point", "all"} {
		b.Run(variants, func(b *testing.B) {
			for b.Loop() {
				run, err := lab.Compare(b.Context(), lab.Options{
					Experiment: []string{"simple-query"}, Servers: []string{"a=conda:18", "b=conda:18"},
					Variants: []string{variants}, Profile: "off", Out: filepath.Join(b.TempDir(), "run"),
				})
				if err != nil {
					b.Fatal(err)
				}
				for _, result := range run.Results() {
					if result.Name == "point@b" {
						b.ReportMetric(100*(result.Ratio.High-result.Ratio.Low)/2, "half-width-%")
						b.ReportMetric(100*math.Abs(result.Ratio.Value-1), "error-%")
					}
				}
			}
		})
	}
}
