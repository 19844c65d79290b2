package outcome

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/measure/effects"
	"splab/lab/internal/server/wire"
)

// Two sides that insert the same rows in another order give them other keys. So the baseline is repeated with
// its sequences where its first execution left them, and every value that comes from one is seen to vary.

// Sequence is one with the value that it gave last.
type Sequence struct {
	Name string
	Last int64
}

const usedSequences = `select format('%I.%I', schemaname, sequencename), last_value from pg_sequences
	where last_value is not null and schemaname !~ '^pg_temp'`

// SetSequences has those of the sequences that exist go on from their values. It fails if another
// session's open transaction has locked one.
func SetSequences(ctx context.Context, conn *wire.Conn, sequences []Sequence) error {
	if len(sequences) == 0 {
		return nil
	}
	var values []string
	for _, sequence := range sequences {
		values = append(values, fmt.Sprintf("(%s, %d)", wire.Literal(sequence.Name), sequence.Last))
	}
	return conn.Exec(ctx, `set local lock_timeout = '100ms';
		select pg_catalog.setval(pg_catalog.to_regclass(name), last)
		from (values `+strings.Join(values, ", ")+`) as sequences (name, last)`)
}

// serialColumns names the columns of a table that own a sequence which has been used, and those that refer
// to such a column. Its arguments are the table, and the list of tables whose sequences count.
const serialColumns = `
with serial as (
  select refobjid as relation, refobjsubid::int2 as number from pg_depend join pg_sequence on seqrelid = objid
  where classid = 'pg_class'::regclass and refclassid = classid and refobjid in (%[2]s)
    and case when refobjid in (%[2]s) then pg_sequence_last_value(seqrelid) is not null end)
select attname from pg_attribute
where attrelid = %[1]d and ((attrelid, attnum) in (table serial) or exists (
  select from pg_constraint join serial on confrelid = relation and confkey = array[number]
  where conrelid = attrelid and conkey = array[attnum]))`

// renumbered gives the keys of a table that the execution has made or emptied. Their sequences may have
// begun anew, so that a second execution would not show that they vary.
func renumbered(
	ctx context.Context, conn *wire.Conn, oid int64, written []effects.WrittenTable,
) (names []string, _ error) {
	var rebuilt []string
	for _, table := range written {
		if table.Rebuilt {
			rebuilt = append(rebuilt, fmt.Sprint(table.OID))
		}
	}
	rows, err := conn.Rows(ctx, fmt.Sprintf(serialColumns, oid, strings.Join(rebuilt, ", ")))
	return slices.Concat(rows...), err
}
