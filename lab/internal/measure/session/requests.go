package session

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/wire"
)

// draw gives one execution's random values, in the order of r.Random.
func (r *result) draw(rng *rand.Rand) []string {
	values := make([]string, len(r.Random))
	for i, random := range r.Random {
		values[i] = strconv.FormatInt(random.Low+rng.Int64N(random.High-random.Low+1), 10)
	}
	return values
}

// literal writes the values into a statement.
func (r *result) literal(sql string, values []string) string {
	for i, random := range r.Random {
		value := values[i]
		if value[0] == '-' {
			value = "(" + value + ")" // after a minus it would start a comment
		}
		sql = strings.ReplaceAll(sql, "${"+random.Name+"}", value)
	}
	return sql
}

// bound turns the random names that a statement uses into its parameters.
func (r *result) bound(sql string, values []string) (string, [][]byte) {
	var parameters [][]byte
	for i, random := range r.Random {
		if name := "${" + random.Name + "}"; strings.Contains(sql, name) {
			parameters = append(parameters, []byte(values[i]))
			sql = strings.ReplaceAll(sql, name, "$"+strconv.Itoa(len(parameters)))
		}
	}
	return sql, parameters
}

func preparedName(statement int) string { return "splab_" + strconv.Itoa(statement) }

// messages encodes one execution of the statement at that index.
func (r *result) messages(
	index int, statement sqlscript.Statement, values []string,
) []pgproto3.FrontendMessage {
	if r.Protocol == experiment.Simple {
		query := &pgproto3.Query{String: r.literal(statement.Text, values)}
		if statement.CopyIn {
			return []pgproto3.FrontendMessage{
				query, &pgproto3.CopyData{Data: []byte(statement.Data)}, &pgproto3.CopyDone{},
			}
		}
		return []pgproto3.FrontendMessage{query}
	}
	sql, parameters := r.bound(statement.Text, values)
	bind := &pgproto3.Bind{Parameters: parameters}
	messages := []pgproto3.FrontendMessage{
		&pgproto3.Parse{Query: sql}, bind, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{},
		&pgproto3.Sync{},
	}
	if r.Protocol == experiment.Prepared {
		bind.PreparedStatement = preparedName(index)
		return messages[1:]
	}
	return messages
}

// encodeSQL encodes the result's SQL once, or its copies.
func (r *result) encodeSQL(rng *rand.Rand) ([]wire.Request, error) {
	if r.Copies > 0 {
		var message strings.Builder
		sql := r.SQL.String()
		for range r.Copies {
			message.WriteString(r.literal(sql, r.draw(rng)) + ";\n")
		}
		request, err := wire.Encode(&pgproto3.Query{String: message.String()})
		return []wire.Request{request}, err
	}
	values := r.draw(rng)
	requests := make([]wire.Request, len(r.SQL))
	for i, statement := range r.SQL {
		var err error
		if requests[i], err = wire.Encode(r.messages(i, statement, values)...); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// preparations are the requests that the prepared protocol needs once a connection.
func (r *result) preparations() ([]wire.Request, error) {
	if r.Protocol != experiment.Prepared {
		return nil, nil
	}
	requests := make([]wire.Request, len(r.SQL))
	for i, statement := range r.SQL {
		sql, _ := r.bound(statement.Text, make([]string, len(r.Random)))
		var err error
		requests[i], err = wire.Encode(&pgproto3.Parse{Name: preparedName(i), Query: sql}, &pgproto3.Sync{})
		if err != nil {
			return nil, err
		}
	}
	return requests, nil
}
