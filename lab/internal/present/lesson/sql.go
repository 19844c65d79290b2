package lesson

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"

	"github.com/jackc/pgx/v5/pgconn"
)

func (s *session) query(sql string) (columns []string, rows [][]string, err error) {
	columns, rows, err = s.bench.Query(s.ctx, sql)
	if refusal := (*pgconn.PgError)(nil); !errors.As(err, &refusal) {
		return columns, rows, s.fail(err)
	}
	return nil, nil, err // the lesson's own mistake, to be shown with its line
}

// psql shows SQL, and what it returns.
func (s *session) psql(sql string) (string, error) {
	result, err := s.table(sql)
	return s.embed(doc.Listing{Language: "sql", Code: sql}) + result, err
}

// table shows only what SQL returns.
func (s *session) table(sql string) (string, error) {
	columns, rows, err := s.query(sql)
	if err != nil || columns == nil {
		return "", err
	}
	listing, err := preformatted(resultTable(columns, rows))
	return s.embed(listing), err
}

// numeric matches a number, with any unit, and an empty value.
var numeric = regexp.MustCompile(`^(-?[\d.,]+( \pL+)?)?$`)

func resultTable(columns []string, rows [][]string) doc.Table {
	var t doc.Table
	for i, title := range columns {
		column := doc.NumberColumn(title)
		if slices.ContainsFunc(rows, func(row []string) bool { return !numeric.MatchString(row[i]) }) {
			column.Kind = doc.Words
		}
		t.Columns = append(t.Columns, column)
	}
	for _, values := range rows {
		var row doc.Row
		for _, value := range values {
			row.Cells = append(row.Cells, doc.Cell{Text: value})
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// refused shows SQL that must fail, and the server's message.
func (s *session) refused(sql string) (string, error) {
	_, _, err := s.query(sql)
	var refusal *pgconn.PgError
	if err == nil {
		return "", errors.New("the server did not refuse it")
	} else if !errors.As(err, &refusal) {
		return "", err
	}
	message := "ERROR:  " + refusal.Message
	if refusal.Hint != "" {
		message += "\nHINT:  " + refusal.Hint
	}
	return s.embed(doc.Listing{Language: "sql", Code: sql}, doc.Listing{Language: "text", Code: message}), nil
}

// value is the one value that SQL returns.
func (s *session) value(sql string) (string, error) {
	columns, rows, err := s.query(sql)
	if err != nil {
		return "", err
	}
	if len(columns) != 1 || len(rows) != 1 {
		return "", fmt.Errorf("want one value, but got %d rows of (%s)",
			len(rows), strings.Join(columns, ", "))
	}
	return rows[0][0], nil
}
