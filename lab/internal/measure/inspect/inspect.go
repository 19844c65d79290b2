// Package inspect runs one untimed execution in which the server counts the rows of every plan node, at any
// depth. It gives those counts, and facts from the catalog, to the places of a profile of the same work.
package inspect

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/measure"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// report is the probe's. Its places are its own: each statement once, with its nodes just below it.
type report struct {
	Places []record.Place
	Totals []struct {
		Place int
		// The figures are for all the loops.
		record.InspectedNode
	}
}

// IsWorthwhile reports whether a profile has a place of which an inspection would tell anything.
func IsWorthwhile(e record.Execution) bool {
	return slices.ContainsFunc(e.Places, func(p record.Place) bool {
		return p.Kind == record.InFunction || p.Kind == record.InNode && p.Name != "Result"
	})
}

// Run needs a backend with the probe, and leaves that of no use to any other instrument.
func Run(ctx context.Context, backend measure.Backend, profiled record.Execution) (record.Inspection, error) {
	counted, err := count(ctx, backend)
	if err == nil {
		err = backend.Finish(ctx)
	}
	if err != nil {
		return record.Inspection{}, err
	}
	inspection := counted.of(profiled)
	inspection.Functions, err = routines(ctx, backend.Conn(), profiled)
	return inspection, err
}

func count(ctx context.Context, backend measure.Backend) (r report, _ error) {
	conn := backend.Conn()
	if err := backend.Reset(ctx); err != nil {
		return r, err
	}
	if err := conn.Exec(ctx, "select splab.plans_start()"); err != nil {
		return r, err
	}
	if _, err := backend.Run(ctx); err != nil {
		return r, err
	}
	text, err := conn.Value(ctx, "select pg_catalog.encode(splab.plans_report(), 'base64')")
	if err != nil {
		return r, err
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return r, err
	}
	return r, json.Unmarshal(data, &r)
}

// literal is a constant, or the mark that the probe puts for one that varied.
var literal = regexp.MustCompile(`'(?:[^']|'')*'|-?(?:\b\d[\w.]*|\?)`)

// identity matches a statement or one of its nodes between two backends, which may have had other constants.
type identity struct {
	statement, title string
	number           int
}

func identities(places []record.Place) []identity {
	all := make([]identity, len(places))
	for id, place := range places {
		switch place.Kind {
		case record.InStatement:
			all[id] = identity{statement: literal.ReplaceAllString(place.Name, "?")}
		case record.InNode:
			all[id] = identity{all[place.Parent].statement, place.Title(), place.Number}
		default:
		}
	}
	return all
}

func (r report) of(profiled record.Execution) record.Inspection {
	own := identities(r.Places)
	totals := map[identity]record.InspectedNode{}
	for _, t := range r.Totals {
		if t.Loops > 0 {
			totals[own[t.Place]] = t.InspectedNode
		}
	}
	found := record.Inspection{Nodes: map[int]record.InspectedNode{}, Statements: map[int]record.Fetches{}}
	for id, identity := range identities(profiled.Places) {
		t, ran := totals[identity]
		switch {
		case !ran:
		case profiled.Places[id].Kind == record.InStatement:
			found.Statements[id] = record.Fetches{Runs: t.Loops, Rows: t.Rows}
		case profiled.Places[id].Kind == record.InNode:
			t.Rows /= t.Loops
			t.EstimatedRows /= t.Loops
			t.RemovedRows /= t.Loops
			t.Pages /= t.Loops
			found.Nodes[id] = t
		}
	}
	return found
}

const routinesQuery = `
select s, p.proname, l.lanname, p.prosecdef, p.proconfig is not null, p.proisstrict, p.proretset,
  p.prorettype = 'pg_catalog.trigger'::pg_catalog.regtype,
  case p.provolatile when 'i' then 'IMMUTABLE' when 's' then 'STABLE' else 'VOLATILE' end
from pg_catalog.unnest(array[%s]::text[]) as s
  join pg_catalog.pg_proc p on p.oid = pg_catalog.to_regprocedure(s)
  join pg_catalog.pg_language l on l.oid = p.prolang`

func routines(
	ctx context.Context, conn *wire.Conn, profiled record.Execution,
) (map[int]record.Routine, error) {
	places := map[string][]int{}
	var signatures []string
	for id, place := range profiled.Places {
		if place.Signature == "" {
			continue
		}
		if places[place.Signature] == nil {
			signatures = append(signatures, wire.Literal(place.Signature))
		}
		places[place.Signature] = append(places[place.Signature], id)
	}
	query := fmt.Sprintf(routinesQuery, strings.Join(signatures, ","))
	// The timed SQL may have taken a role that cannot look into a function's schema.
	if err := conn.Exec(ctx, "reset session authorization; reset role"); err != nil {
		return nil, err
	}
	rows, err := wire.Select[record.Routine](ctx, conn, query)
	found := map[int]record.Routine{}
	for _, row := range rows {
		for _, id := range places[row.Signature] {
			found[id] = row
		}
	}
	return found, err
}
