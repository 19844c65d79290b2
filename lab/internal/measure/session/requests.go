package session

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server"
)

// draw gives one execution's random values, in the order of c.Random.
func (c *Cell) draw(rng *rand.Rand) []string {
	values := make([]string, len(c.Random))
	for i, r := range c.Random {
		values[i] = strconv.FormatInt(r.Low+rng.Int64N(r.High-r.Low+1), 10)
	}
	return values
}

// literal writes the values into a statement.
func (c *Cell) literal(sql string, values []string) string {
	for i, r := range c.Random {
		value := values[i]
		if value[0] == '-' {
			value = "(" + value + ")" // after a minus it would start a comment
		}
		sql = strings.ReplaceAll(sql, "${"+r.Name+"}", value)
	}
	return sql
}

// bound turns the random names that a statement uses into its parameters.
func (c *Cell) bound(sql string, values []string) (string, [][]byte) {
	var parameters [][]byte
	for i, r := range c.Random {
		if name := "${" + r.Name + "}"; strings.Contains(sql, name) {
			parameters = append(parameters, []byte(values[i]))
			sql = strings.ReplaceAll(sql, name, "$"+strconv.Itoa(len(parameters)))
		}
	}
	return sql, parameters
}

func preparedName(statement int) string { return "splab_" + strconv.Itoa(statement) }

// messages encodes one execution of the statement at that index.
func (c *Cell) messages(index int, statement sqlscript.Statement, values []string) []pgproto3.FrontendMessage {
	if c.Protocol == experiment.Simple {
		query := &pgproto3.Query{String: c.literal(statement.Text, values)}
		if statement.CopyIn {
			return []pgproto3.FrontendMessage{query, &pgproto3.CopyData{Data: []byte(statement.Data)}, &pgproto3.CopyDone{}}
		}
		return []pgproto3.FrontendMessage{query}
	}
	sql, parameters := c.bound(statement.Text, values)
	bind := &pgproto3.Bind{Parameters: parameters}
	messages := []pgproto3.FrontendMessage{&pgproto3.Parse{Query: sql}, bind, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, &pgproto3.Sync{}}
	if c.Protocol == experiment.Prepared {
		bind.PreparedStatement = preparedName(index)
		return messages[1:]
	}
	return messages
}

// execution encodes one execution of the cell's SQL.
func (c *Cell) execution(rng *rand.Rand) ([]server.Request, error) {
	if c.Copies > 0 {
		var message strings.Builder
		sql := c.SQL.String()
		for range c.Copies {
			message.WriteString(c.literal(sql, c.draw(rng)) + ";\n")
		}
		request, err := server.Encode(&pgproto3.Query{String: message.String()})
		return []server.Request{request}, err
	}
	values := c.draw(rng)
	requests := make([]server.Request, len(c.SQL))
	for i, statement := range c.SQL {
		var err error
		if requests[i], err = server.Encode(c.messages(i, statement, values)...); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// sample encodes a whole sample.
func (c *Cell) sample(rng *rand.Rand) ([]server.Request, error) {
	requests, err := c.execution(rng)
	if len(c.Random) == 0 {
		return slices.Repeat(requests, c.Repeat), err
	}
	for i := 1; i < c.Repeat && err == nil; i++ {
		var more []server.Request
		more, err = c.execution(rng)
		requests = append(requests, more...)
	}
	return requests, err
}

// preparations are the requests that the prepared protocol needs once a connection.
func (c *Cell) preparations() ([]server.Request, error) {
	if c.Protocol != experiment.Prepared {
		return nil, nil
	}
	requests := make([]server.Request, len(c.SQL))
	for i, statement := range c.SQL {
		sql, _ := c.bound(statement.Text, make([]string, len(c.Random)))
		var err error
		if requests[i], err = server.Encode(&pgproto3.Parse{Name: preparedName(i), Query: sql}, &pgproto3.Sync{}); err != nil {
			return nil, err
		}
	}
	return requests, nil
}
