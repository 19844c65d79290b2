package attribute

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

// machine simulates recordings of a program whose costs fall off as real ones do.
type machine struct {
	*rand.Rand
	stacks []string
	ns     []float64 // true cost of each stack
}

func newMachine() *machine {
	m := &machine{Rand: rand.New(rand.NewPCG(1, 2))}
	families := []string{"AllocSet", "tts_", "Portal", "SPI_", "Exec", "heapgettup", "XLog"}
	for i := range 100 {
		m.stacks = append(m.stacks,
			fmt.Sprintf("PostgresMain;caller%d;%s%d", i%9, families[i%len(families)], i))
		m.ns = append(m.ns, 60/float64(i+3))
	}
	return m
}

// record profiles four backends, each with its own luck in every function. A
// machine that is slower by a factor does not slow all functions alike.
func (m *machine) record(ns []float64, slower float64) Source {
	const backends, samples = 4, 4000
	drifted := make([]float64, len(ns))
	var total float64
	for i := range ns {
		drifted[i] = ns[i] * math.Pow(slower, 1+0.3*m.NormFloat64())
		total += drifted[i]
	}
	b := newBuilder("samples")
	for backend := range backends {
		for i, stack := range m.stacks {
			mean := drifted[i] / total * samples / backends * math.Exp(0.08*m.NormFloat64())
			var count int64
			for sum := m.ExpFloat64(); sum < mean; sum += m.ExpFloat64() {
				count++
			}
			b.add(stack, count).on(backend + 1)
		}
	}
	return b.timed(total * (1 + 0.005*m.NormFloat64()))
}

// diff compares the program with a changed one, timed in shared rounds or else
// in two runs between which the machine's speed moved by up to 60%.
func (m *machine) diff(changed []float64, paired bool) record.Diff {
	if !paired {
		return Diff(m.record(m.ns, 1), m.record(changed, math.Pow(1.6, 2*m.Float64()-1)), nil)
	}
	base := m.record(m.ns, 1)
	new := m.record(changed, 1)
	return Diff(base, new, within(new.NsPerUnit.Value/base.NsPerUnit.Value, 0.014))
}

const trials = 100

func TestTwoRunsOfTheSameThingShowNothing(t *testing.T) {
	for _, paired := range []bool{true, false} {
		m, alarms := newMachine(), 0
		for range trials {
			d := m.diff(m.ns, paired)
			if d.Total.Significant || len(significant(d.Categories, d.Functions, d.Callers)) > 0 {
				alarms++
			}
		}
		if t.Logf("paired %v: %d false alarms", paired, alarms); alarms > trials/20 {
			t.Errorf("paired %v: %d of %d diffs show a change", paired, alarms, trials)
		}
	}
}

func TestOneChangedFunctionIsFoundAndNoOther(t *testing.T) {
	for _, c := range []struct {
		paired bool
		index  int
		factor float64
	}{{true, 3, 2}, {true, 0, 0.5}, {false, 3, 3}, {false, 0, 0.25}, {false, 10, 0}} {
		m := newMachine()
		changed := slices.Clone(m.ns)
		changed[c.index] *= c.factor
		name := Stacks(newBuilder("samples").add(m.stacks[c.index], 1).Profile)[0].Frames[2].Name
		found, others := 0, 0
		for range trials {
			names := significant(m.diff(changed, c.paired).Functions)
			if slices.Contains(names, name) {
				found++
			}
			if slices.ContainsFunc(names, func(n string) bool { return n != name }) {
				others++
			}
		}
		if t.Logf("%+v: found %d, others %d", c, found, others); found < trials*9/10 || others > trials/20 {
			t.Errorf("%+v: found in %d of %d diffs, and others in %d", c, found, trials, others)
		}
	}
}

func TestIntervalsHoldTheTrueCost(t *testing.T) {
	m := newMachine()
	truth := map[string]float64{}
	for i, stack := range m.stacks {
		truth[Explain(newBuilder("samples").add(stack, 1).untimed()).Costs[0].Category] += m.ns[i]
	}
	var held, all float64
	for range 2 * trials {
		for _, c := range Explain(m.record(m.ns, 1)).Costs {
			all++
			if c.NsPerUnit.Low <= truth[c.Category] && truth[c.Category] <= c.NsPerUnit.High {
				held++
			}
		}
	}
	if t.Logf("coverage %.3f", held/all); held/all < 0.93 || held/all > 0.98 {
		t.Errorf("%.1f%% of the intervals hold the true cost", 100*held/all)
	}
}

// A call that holds nearly all of a profile is known about as well as the total is.
func TestIntervalsOfOuterCalls(t *testing.T) {
	m := newMachine()
	changed := slices.Clone(m.ns)
	var gap float64
	for i := range m.stacks {
		// The functions differ as between two variants, which looks like the largest scatter.
		changed[i] *= math.Exp(1 + 0.3*m.NormFloat64())
		if i > 0 {
			m.stacks[i] = strings.Replace(m.stacks[i], ";", ";outer;", 1)
			gap += changed[i] - m.ns[i]
		}
	}
	held := 0
	for range trials {
		base := m.record(m.ns, 1)
		new := m.record(changed, 1)
		ratio := within(new.NsPerUnit.Value/base.NsPerUnit.Value, 0.014)
		rows := DiffBy(base, new, ratio, record.View{By: record.ByCall, Under: "outer"}).Rows
		at := slices.IndexFunc(rows, func(r record.RowChange) bool { return r.Name == "outer" })
		outer := rows[at].Delta
		if outer.High-outer.Low > 0.25*gap {
			t.Fatalf("a gap of %.0f has the interval %+v", gap, outer)
		}
		if outer.Low <= gap && gap <= outer.High {
			held++
		}
	}
	if held < trials*93/100 {
		t.Errorf("%d of %d intervals hold the true change", held, trials)
	}
}
