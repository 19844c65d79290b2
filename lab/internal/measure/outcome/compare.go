package outcome

import (
	"context"
	"slices"
	"time"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// Request is for one more execution, on the data that the set-up made.
type Request struct {
	// Whole is as in Written.
	Whole []string
	// Repeat is zero for an execution like the first. Any other number calls for other values of random().
	Repeat int
	// Sequences are to go on from these values.
	Sequences []Sequence
}

// Result is one side of a comparison.
type Result struct {
	Key record.Key
	// First is the outcome of its first execution.
	First *Outcome
	// Again runs another execution.
	Again func(context.Context, Request) (*Outcome, error)
	// repeats are later outcomes like First, which all of a baseline's comparisons share.
	repeats []*Outcome
}

// Comparer compares results. The caller must close it.
type Comparer struct {
	// Tolerance is relative, for floats.
	Tolerance float64
	Ignore    Ignore
	// Patience is the time after which a baseline is not repeated again.
	Patience time.Duration
	// Scratch connects to an empty database. It is called only if the server is needed, and then once.
	Scratch func(context.Context) (*wire.Conn, error)
	conn    *wire.Conn
}

func (c *Comparer) scratch(ctx context.Context) (_ *wire.Conn, err error) {
	if c.conn != nil {
		return c.conn, nil
	}
	if c.conn, err = c.Scratch(ctx); err != nil {
		return nil, err
	}
	return c.conn, c.conn.Exec(ctx, "set work_mem = '64MB'")
}

// Close ends the connection to the scratch database.
func (c *Comparer) Close() {
	if c.conn != nil {
		c.conn.Close()
	}
}

// comparison is that of two results.
type comparison struct {
	*Comparer
	base, new Result
	// whole names the tables of which the two outcomes have been taken again, with all their rows.
	whole     []string
	parts     []part
	agreement record.Agreement
	// lacksTables is set if a table that either side wrote is not among the parts.
	lacksTables bool
}

// Compare compares the answers of two results, and if withData is set, the tables that they wrote.
func (c *Comparer) Compare(ctx context.Context, base, new *Result, withData bool) (*record.Agreement, error) {
	job := &comparison{Comparer: c, base: *base, new: *new}
	job.lacksTables = !withData
	if withData {
		if err := job.chooseTables(ctx); err != nil {
			return nil, err
		}
	}
	job.parts = append(answerParts(job.base.First, job.new.First, &job.agreement), job.parts...)
	matches, err := job.matchAll(ctx)
	if err != nil {
		return nil, err
	}
	if job.whole == nil {
		base.repeats = job.base.repeats
	}
	return &job.agreement, job.conclude(ctx, matches)
}

// chooseTables adds the tables to the parts. It takes the outcomes again if some are needed whole.
func (c *comparison) chooseTables(ctx context.Context) (err error) {
	names, exchanged := chooseTables(c.base.First, c.new.First)
	for _, name := range names {
		onOneServer := c.base.Key.Build == c.new.Key.Build
		if !c.Ignore.has(name, "*") &&
			!sameOldRows(c.base.First.Tables[name], c.new.First.Tables[name], onOneServer) {
			c.whole = append(c.whole, name)
		}
	}
	if c.whole != nil {
		c.base.repeats = nil
		for _, result := range []*Result{&c.base, &c.new} {
			if result.First, err = result.Again(ctx, Request{Whole: c.whole}); err != nil {
				return err
			}
		}
	}
	unreadable := slices.Concat(c.base.First.Unreadable, c.new.First.Unreadable)
	for _, name := range names {
		switch {
		case c.Ignore.has(name, "*"):
			c.agreement.Omit(record.Ignored, qualify(name, "*"))
		case c.base.First.Tables[name] != nil && c.new.First.Tables[name] != nil:
			c.parts = append(c.parts, part{table: name})
		case !slices.Contains(unreadable, name): // Only one side has such a table.
			exchanged = append(exchanged, name)
		}
	}
	for _, omitted := range []record.Omission{
		{Reason: record.OtherTables, Names: exchanged}, {Reason: record.Unreadable, Names: unreadable},
	} {
		if omitted.Names != nil {
			c.lacksTables = true
			c.agreement.Omit(omitted.Reason, omitted.Names...)
		}
	}
	return nil
}

// mostRepeats is for a baseline that calls random(), as two of its executions may agree by chance.
const mostRepeats = 6

// matchAll repeats the baseline if any part differs, and compares that part again. A repeat comes after the
// other side's execution, so that a clock which has moved between the two sides has moved for it too.
func (c *comparison) matchAll(ctx context.Context) ([]*match, error) {
	began := time.Now()
	matches := make([]*match, len(c.parts))
	for repeats := 0; ; repeats++ {
		differs := false
		for i, p := range c.parts {
			if matches[i] == nil || matches[i].state == different {
				var err error
				if matches[i], err = c.match(ctx, p, c.base.First, c.new.First,
					c.base.repeats[:repeats]); err != nil {
					return nil, err
				}
			}
			differs = differs || matches[i].state == different
		}
		mayTellMore := repeats == 0 ||
			c.base.First.DrewRandom && repeats < mostRepeats && time.Since(began) < c.Patience
		if !differs || !mayTellMore {
			return matches, nil
		}
		if repeats == len(c.base.repeats) {
			repeat, err := c.repeatBaseline(ctx, repeats+1)
			if repeat == nil {
				return matches, err
			}
			c.base.repeats = append(c.base.repeats, repeat)
		}
	}
}

// repeatBaseline gives nil if the baseline fails with other random values.
func (c *comparison) repeatBaseline(ctx context.Context, number int) (*Outcome, error) {
	request := Request{Whole: c.whole, Repeat: number, Sequences: c.base.First.Sequences}
	repeat, err := c.base.Again(ctx, request)
	if wire.IsRefusal(err) && request.Sequences != nil { // It may count on the values of a sequence.
		request.Sequences = nil
		repeat, err = c.base.Again(ctx, request)
	}
	if wire.IsRefusal(err) {
		return nil, nil
	}
	return repeat, err
}

// mostDescribed is how many answers, and how many tables, have their differences described.
const mostDescribed = 3

func (c *comparison) conclude(ctx context.Context, matches []*match) error {
	type tally struct{ same, different, unknown int }
	var answers, tables tally
	for _, m := range matches {
		count := &tables
		if m.table == "" {
			count = &answers
		}
		for _, omission := range m.omitted.Omissions {
			c.agreement.Omit(omission.Reason, omission.Names...)
			c.lacksTables = c.lacksTables || omission.Reason == record.OnOneSide
		}
		switch m.state {
		case same:
			count.same++
			if err := c.compareOrder(m); err != nil {
				return err
			}
		case unknown:
			count.unknown++
		case different:
			if count.different++; count.different > mostDescribed {
				continue
			}
			differences, err := c.describe(ctx, m, c.base.First, c.new.First)
			if err != nil {
				return err
			}
			c.agreement.Differences = append(c.agreement.Differences, differences...)
		}
	}
	if answers.same+answers.different+tables.same+tables.different > 0 {
		c.agreement.SameAnswer = answers.unknown == 0 && len(c.agreement.InAnswers()) == 0
		c.agreement.SameData = tables.different+tables.unknown == 0 && !c.lacksTables
	}
	return nil
}
