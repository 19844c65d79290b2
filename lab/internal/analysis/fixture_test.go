package analysis

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// bench makes up what the passes might have observed, with no server.
type bench struct {
	header record.Run
	rules  Rules
	seen   record.Observed
	rng    *rand.Rand
}

const (
	blocks = 40
	rounds = 5 * blocks
)

func newBench(seed uint64, builds ...string) *bench {
	b := &bench{rng: rand.New(rand.NewPCG(seed, 0))}
	for _, name := range builds {
		b.seen.Setup.Servers = append(b.seen.Setup.Servers, record.Server{Name: name})
	}
	b.seen.Checks = record.Checks{}
	b.seen.Profiles.Of = map[record.Key]record.Profiled{}
	b.seen.Timings = record.Timings{
		Timing: record.Timing{Blocks: blocks, Rounds: rounds, StoppedBy: record.ByBudget},
		Of:     map[record.Key]record.Timed{},
	}
	return b
}

func steady(factor float64) func(int) float64 { return func(int) float64 { return factor } }

// add gives a result samples of 10 ms times its shape. Halfway through, the machine
// slows down, which is no variant's fault. A batch makes it a point of a sweep.
func (b *bench) add(variant, build string, shape func(round int) float64, batch ...string) record.Key {
	params := map[string]string{}
	if batch != nil {
		b.header.Swept = []string{"batch"}
		params["batch"] = batch[0]
	}
	key := record.AxisFor(len(b.seen.Setup.Servers)).Key(variant, build,
		record.PointOf(b.header.Swept, params))
	result := record.Result{Name: key.String(), Variant: variant, Server: build, Params: params, Units: 1000}
	b.seen.Setup.Results = append(b.seen.Setup.Results, result)
	b.seen.Checks[key] = record.Check{Answer: "1", Repeat: 1}
	for round := range rounds {
		ns := 1e7 * shape(round) * math.Exp(0.02*b.rng.NormFloat64())
		if round > 90 {
			ns *= 1.6
		}
		sample := record.Sample{Block: round / 5, Round: round, Ns: int64(ns)}
		b.edit(key, func(timed *record.Timed) { timed.Samples = append(timed.Samples, sample) })
	}
	return key
}

// edit changes what the timing pass saw of a result.
func (b *bench) edit(key record.Key, change func(*record.Timed)) {
	timed := b.seen.Timings.Of[key]
	change(&timed)
	b.seen.Timings.Of[key] = timed
}

// profile gives a result one with so many stacks in each function.
func (b *bench) profile(key record.Key, stacks map[string]int64) {
	builder := record.NewProfileBuilder()
	p := builder.Profile
	p.SampleType = record.BothClocks()
	for function, n := range stacks {
		stack := []*profile.Location{builder.Location(record.Site{Name: function})}
		p.Sample = append(p.Sample, &profile.Sample{Location: stack, Value: record.Weigh(stack, n, n*1e6)})
	}
	b.seen.Profiles.Of[key] = record.Profiled{Profile: p, Sampler: "self"}
}

func (b *bench) run() *record.Run {
	run := Analyze(b.header, b.rules, b.seen)
	run.Complete = true
	return run
}

// disagree gives a result those differences from its baseline.
func (b *bench) disagree(key record.Key, differences ...record.Difference) {
	check := b.seen.Checks[key]
	check.Agreement = &record.Agreement{Differences: differences}
	b.seen.Checks[key] = check
}

var (
	otherAnswer = record.Difference{
		Kind: record.OtherValues, Column: "count", Rows: 1, NewExample: "2", BaseExample: "1",
	}
	otherData = record.Difference{
		Kind: record.OtherValues, Table: "acct", Column: "balance", Rows: 1000,
		NewExample: "110", BaseExample: "101",
	}
)

func said(diagnostics []record.Diagnostic) string {
	return strings.Join(record.NewDoubts(diagnostics...).Warnings, "\n")
}

// codes lists a run's diagnostics as "code:result,result".
func codes(run *record.Run) []string {
	var list []string
	for _, d := range run.Diagnostics {
		list = append(list, string(d.Code)+":"+strings.Join(d.Results, ","))
	}
	return list
}

func names(results []*record.Result) string {
	var list []string
	for _, result := range results {
		list = append(list, result.Name)
	}
	return strings.Join(list, " ")
}

func agree(a, b float64) bool { return math.Abs(a-b) <= 1e-9*math.Abs(b) }
