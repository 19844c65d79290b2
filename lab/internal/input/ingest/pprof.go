package ingest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// isPprof reports whether head can be the start of a Profile message. The
// format has no magic number, so this walks its fields.
func isPprof(head []byte) bool {
	if !slices.ContainsFunc(head, func(c byte) bool { return c < '\t' }) {
		return false // it is text
	}
	fields := 0
	for ; len(head) > 1; fields++ {
		field := head[0] >> 3
		wire := head[0] & 7
		size, n := binary.Uvarint(head[1:])
		if field < 1 || field > 15 || wire != 2 && (wire != 0 || field < 7) || n < 0 {
			return false
		}
		if wire == 0 {
			size = 0
		}
		if n == 0 || size > uint64(len(head)-1-n) {
			break
		}
		head = head[1+n+int(size):]
	}
	return fields > 0
}

func readPprof(r io.Reader, event string) (*profile.Profile, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxPprofBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxPprofBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB for pprof data", maxPprofBytes>>20)
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("not a profile, or a damaged pprof file: %w", err)
	}
	if len(p.Sample) == 0 || len(p.SampleType) == 0 {
		return nil, errors.New("the pprof file has no samples")
	}
	// The two clocks of splab's own recordings are two views of one event.
	record.UpgradeProfile(p)
	if event != "" || !record.HasBothClocks(p) {
		if err := keepOneEvent(p, event); err != nil {
			return nil, err
		}
	}
	for _, f := range p.Function {
		f.Name = printable(f.Name)
	}
	for _, m := range p.Mapping {
		m.File = printable(m.File)
	}
	for i, comment := range p.Comments {
		p.Comments[i] = printable(comment)
	}
	return p, checkSamples(p)
}

// keepOneEvent leaves p with one weight, last, after its sample counts if it
// has them. perf_to_profile writes EVENT_sample and EVENT_event for each event.
func keepOneEvent(p *profile.Profile, wish string) error {
	index := func(name string) int { return record.Column(p, name) }
	var names []string
	var columns [][]int
	for i, t := range p.SampleType {
		name := t.Type
		counts := index(record.StacksType)
		if event, ok := strings.CutSuffix(name, "_event"); ok && index(event+"_sample") >= 0 {
			name = event
			counts = index(event + "_sample")
		} else if event, ok := strings.CutSuffix(name, "_sample"); ok && index(event+"_event") >= 0 ||
			i == counts && len(p.SampleType) > 1 {
			continue
		}
		names = append(names, name)
		if counts >= 0 && counts != i {
			columns = append(columns, []int{counts, i})
		} else {
			columns = append(columns, []int{i})
		}
	}
	if len(names) == 1 && record.EventOf(p) != "" {
		names[0] = record.EventOf(p) // splab wrote it, and knew the event's real name
	}
	chosen, err := chooseEvent(names, wish)
	if err != nil {
		return err
	}
	if name := names[chosen]; wish == "" && !isClock(name) && !isCycles(name) {
		chosen = slices.Index(names, p.DefaultSampleType)
		if chosen < 0 {
			chosen = len(names) - 1 // as pprof itself does
		}
	}
	if len(names) > 1 {
		noteEvent(p, names, chosen, wish)
	}
	p.SampleType = pick(p.SampleType, columns[chosen])
	p.DefaultSampleType = ""
	if len(p.SampleType) == 2 {
		p.SampleType[0] = &profile.ValueType{Type: "samples", Unit: "count"}
	}
	for _, s := range p.Sample {
		s.Value = pick(s.Value, columns[chosen])
	}
	return nil
}

func pick[T any](values []T, columns []int) []T {
	picked := make([]T, len(columns))
	for i, column := range columns {
		picked[i] = values[column]
	}
	return picked
}

func checkSamples(p *profile.Profile) error {
	totals := make([]int64, len(p.SampleType))
	for _, s := range p.Sample {
		if len(s.Location) > maxDepth {
			return errDeep
		}
		for i, value := range s.Value {
			if value < 0 {
				return errors.New("it has negative values, so it is already a difference; " +
					"give splab diff the two profiles that went into it")
			}
			if value > math.MaxInt64-totals[i] {
				return errOverflow
			}
			totals[i] += value
		}
	}
	if totals[len(totals)-1] == 0 {
		return errors.New("its samples have no weight: every value is 0")
	}
	return nil
}
