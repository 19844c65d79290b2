package wire

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
)

// Select asks a query, as Conn.Ask does, and returns its rows. Its columns fill the exported fields of the
// struct Row in their order, and NULL leaves a field zero.
func Select[Row any](ctx context.Context, c *Conn, query string) ([]Row, error) {
	var columns []string
	for field := range reflect.TypeFor[Row]().Fields() {
		columns = append(columns, `"`+field.Name+`"`)
	}
	texts, err := c.Ask(ctx,
		"select pg_catalog.to_json(selected) from ("+query+") as selected ("+strings.Join(columns, ", ")+")")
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
