package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/perf/benchfmt"

	"splab/lab/internal/analysis"
	"splab/lab/internal/record"
)

// writeBenchstat writes the Go benchmark format, one line for each block of
// each result. benchstat takes lines to be independent, and samples from one
// backend are not: given every sample, it would call a backend's luck a difference.
func writeBenchstat(w io.Writer, run *record.Run, _ Profiles, _ Options) error {
	var config []benchfmt.Config
	for _, pair := range [][2]string{
		{"goos", run.Machine.OS}, {"goarch", run.Machine.Arch}, {"cpu", run.Machine.CPU},
	} {
		if value := strings.Join(strings.Fields(pair[1]), " "); value != "" {
			config = append(config, benchfmt.Config{Key: pair[0], Value: []byte(value), File: true})
		}
	}
	experiment := []rune(benchName(cmp.Or(run.Experiment, "run")))
	experiment[0] = unicode.ToUpper(experiment[0])
	out := benchfmt.NewWriter(w)
	for _, res := range run.Results {
		key := run.KeyOf(&res)
		name := string(experiment) + "/variant=" + benchName(key.Variant)
		if key.Build != "" {
			name += "/server=" + benchName(key.Build)
		}
		for _, param := range run.Swept {
			name += "/" + benchName(param) + "=" + benchName(res.Params[param])
		}
		// A name that ends in -N would lose that ending, as a count of CPUs.
		if stem := strings.TrimRight(name, "0123456789"); stem != name && strings.HasSuffix(stem, "-") {
			name += "-1"
		}
		for _, block := range analysis.Blocks(&res) {
			line := benchfmt.Result{
				Config: config, Name: benchfmt.Name(name), Iters: block.Samples,
				Values: []benchfmt.Value{{Value: block.NsPerUnit, Unit: "ns/" + benchName(run.Unit)}},
			}
			if err := out.Write(&line); err != nil {
				return err
			}
		}
	}
	return nil
}

func summaryBenchstat(w io.Writer, s analysis.Summary, opts Options) error {
	for _, m := range s.Members {
		named := *m.Run
		named.Experiment = m.Name
		if err := writeBenchstat(w, &named, nil, opts); err != nil {
			return err
		}
	}
	return nil
}

// benchName escapes, as a URL does, what would end a name or start a new key.
func benchName(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) && !strings.ContainsRune(" /%", r) {
			b.WriteRune(r)
			continue
		}
		for _, c := range []byte(string(r)) {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}
