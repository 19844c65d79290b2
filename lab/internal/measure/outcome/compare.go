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
	// Whole names the tables of which all rows are wanted.
	Whole []string
	// Stream chooses the values of random(). It is zero for those of the first execution.
	Stream int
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
	// repeats are later outcomes with the same tables as First, by their streams. All of a baseline's
	// comparisons share them.
	repeats map[int]*Outcome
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

// comparison holds what is known so far while two results are compared.
type comparison struct {
	*Comparer
	base, new Result
	// whole names the tables of which the two outcomes have been taken again, with all their rows.
	whole []string
	parts []part
	// streams are those of the baseline's repeats that this comparison has needed so far.
	streams   []int
	agreement record.Agreement
	// lacksTables is set if a table that either side wrote is not among the parts.
	lacksTables bool
}

// Compare compares the answers of two results, and if withData is set, the tables that they wrote.
func (c *Comparer) Compare(ctx context.Context, base, new *Result, withData bool) (*record.Agreement, error) {
	if base.repeats == nil {
		base.repeats = map[int]*Outcome{}
	}
	job := &comparison{Comparer: c, base: *base, new: *new}
	job.new.repeats = map[int]*Outcome{}
	job.lacksTables = !withData
	if withData {
		if err := job.addTables(ctx); err != nil {
			return nil, err
		}
	}
	job.parts = append(answerParts(job.base.First, job.new.First, &job.agreement), job.parts...)
	matches, err := job.matchAll(ctx)
	if err != nil {
		return nil, err
	}
	if err := job.matchReferences(ctx, matches); err != nil {
		return nil, err
	}
	if base.First.RolledBack || new.First.RolledBack {
		job.agreement.Omit(record.RolledBack)
	}
	return &job.agreement, job.conclude(ctx, matches)
}

// addTables adds the tables to the parts. It takes the outcomes again if some are needed whole.
func (c *comparison) addTables(ctx context.Context) (err error) {
	names, exchanged := chooseTables(c.base.First, c.new.First, c.Ignore, &c.agreement)
	for _, name := range names {
		onOneServer := c.base.Key.Build == c.new.Key.Build
		if !sameOldRows(c.base.First.Tables[name], c.new.First.Tables[name], onOneServer) {
			c.whole = append(c.whole, name)
		}
	}
	if c.whole != nil {
		c.base.repeats = map[int]*Outcome{}
		for _, result := range []*Result{&c.base, &c.new} {
			if result.First, err = result.Again(ctx, Request{Whole: c.whole}); err != nil {
				return err
			}
		}
	}
	unreadable := slices.Concat(c.base.First.Unreadable, c.new.First.Unreadable)
	unreadable = slices.DeleteFunc(unreadable, func(name string) bool { return c.Ignore.has(name, "*") })
	for _, name := range names {
		switch {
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

// matchAll repeats the baseline if any part differs, and compares that part again. A repeat comes after the
// other side's execution, so that a clock which has moved between the two sides has moved for it too.
func (c *comparison) matchAll(ctx context.Context) ([]*match, error) {
	began := time.Now()
	matches := make([]*match, len(c.parts))
	streams := []int{0}
	if mayDrawOtherwise(c.base.First, c.new.First) {
		streams = []int{1, 2, 3, 4, 5, 6} // Two executions may agree by chance.
	}
	for {
		differs := false
		for i, p := range c.parts {
			if matches[i] == nil || matches[i].state == different {
				var err error
				if matches[i], err = c.match(ctx, p); err != nil {
					return nil, err
				}
			}
			differs = differs || matches[i].state == different
		}
		if !differs || len(c.streams) == len(streams) || c.streams != nil && time.Since(began) > c.Patience {
			return matches, nil
		}
		if repeat, err := c.repeat(ctx, baseSide, streams[len(c.streams)]); repeat == nil {
			return matches, err
		}
		c.streams = streams[:len(c.streams)+1]
	}
}

// repeat gives a later outcome of one side, or nil if that fails, as it may with other random values.
func (c *comparison) repeat(ctx context.Context, of side, stream int) (*Outcome, error) {
	result := [2]Result{c.base, c.new}[of]
	if known, found := result.repeats[stream]; found {
		return known, nil
	}
	request := Request{Whole: c.whole, Stream: stream, Sequences: result.First.Sequences}
	repeat, err := result.Again(ctx, request)
	if wire.IsRefusal(err) && request.Sequences != nil { // It may count on the values of a sequence.
		request.Sequences = nil
		repeat, err = result.Again(ctx, request)
	}
	if wire.IsRefusal(err) {
		repeat = nil
	} else if err != nil {
		return nil, err
	}
	result.repeats[stream] = repeat
	return repeat, nil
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
			differences, err := c.describe(ctx, m)
			if err != nil {
				return err
			}
			c.agreement.Differences = append(c.agreement.Differences, differences...)
		}
	}
	if answers.same+answers.different+tables.same+tables.different == 0 {
		if len(c.agreement.Omissions) == 0 {
			c.agreement.Omit(record.NothingLeft)
		}
	} else {
		c.agreement.SameAnswer = answers.different+answers.unknown == 0 && len(c.agreement.InAnswers()) == 0
		c.agreement.SameData = tables.different+tables.unknown == 0 && !c.lacksTables
	}
	return nil
}
