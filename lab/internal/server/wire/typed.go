package wire

import (
	"context"
	"encoding/json"
)

// Select asks a query, as Conn.Ask does, and returns its rows. A column fills the field of Row that has
// its name, in any case, and NULL leaves a field zero.
func Select[Row any](ctx context.Context, c *Conn, query string) ([]Row, error) {
	texts, err := c.Ask(ctx, "select pg_catalog.to_json(selected) from ("+query+") as selected")
	rows := make([]Row, len(texts))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = json.Unmarshal([]byte(texts[i][0]), &rows[i])
	}
	return rows, err
}

// SelectOne is Select, for a query that always gives one row.
func SelectOne[Row any](ctx context.Context, c *Conn, query string) (row Row, _ error) {
	rows, err := Select[Row](ctx, c, query)
	if err != nil {
		return row, err
	}
	return rows[0], nil
}
