package outcome

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/wire"
)

// Answer is the rows that one statement has returned.
type Answer struct {
	*Rows
	statement sqlscript.Statement
}

// Answers takes the rows that statements return.
type Answers struct {
	Spool *Spool
	Taken []*Answer
	// Spent is the time that splab itself has spent on the rows.
	Spent time.Duration
	// open is the set that rows are added to. It is nil for rows that have no columns.
	open *Rows
}

// unnamed is the server's name for a column that has none.
const unnamed = "?column?"

// isVoid reports whether the statement only called functions that return nothing.
func (a *Answer) isVoid() bool {
	const voidOID = 2278
	return !slices.ContainsFunc(a.columns, func(c wire.Column) bool { return c.Type != voidOID })
}

// Take sends a statement, and keeps each set of rows that it returns.
func (a *Answers) Take(ctx context.Context, conn *wire.Conn, statement sqlscript.Statement) error {
	defer a.finishSet()
	begin := func(columns []wire.Column) {
		a.finishSet()
		a.open = a.Spool.newRows(columns)
		a.Taken = append(a.Taken, &Answer{Rows: a.open, statement: statement})
	}
	if statement.CopiesOut() {
		begin([]wire.Column{{Name: unnamed, Type: pgtype.TextOID}})
		return conn.CopyOut(ctx, statement.Text, copiedLines{a})
	}
	return conn.Each(ctx, statement.Text, begin, a.add)
}

func (a *Answers) add(row [][]byte) {
	if a.open != nil {
		began := time.Now()
		a.open.add(row)
		a.Spent += time.Since(began)
	}
}

func (a *Answers) finishSet() {
	if a.open != nil {
		began := time.Now()
		a.open.finish()
		a.open = nil
		a.Spent += time.Since(began)
	}
}

// copiedLines takes each row of a COPY as one text.
type copiedLines struct{ answers *Answers }

func (c copiedLines) Write(line []byte) (int, error) {
	c.answers.add([][]byte{bytes.TrimSuffix(line, []byte("\n"))})
	return len(line), nil
}
