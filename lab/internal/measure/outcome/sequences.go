package outcome

import (
	"context"
	"fmt"
	"strings"

	"splab/lab/internal/measure/effects"
	"splab/lab/internal/server/wire"
)

// Two sides that insert the same rows in another order give them other keys. So the baseline is repeated with
// its sequences where its first execution left them, and every value that comes from one is seen to vary.

// Sequence has the name of a sequence, and the value that it gave last.
type Sequence struct {
	Name string
	Last int64
}

const usedSequences = `
select format('%I.%I', regexp_replace(schemaname, '^pg_temp_.*', 'pg_temp'), sequencename), last_value
from pg_sequences where last_value is not null`

// SetSequences has those of the sequences that exist go on from their values.
func SetSequences(ctx context.Context, conn *wire.Conn, sequences []Sequence) error {
	if len(sequences) == 0 {
		return nil
	}
	var values []string
	for _, sequence := range sequences {
		values = append(values, fmt.Sprintf("(%s, %d)", wire.Literal(sequence.Name), sequence.Last))
	}
	return reading(ctx, conn, func() error { // No rollback undoes setval().
		return conn.Exec(ctx, "select setval(to_regclass(name), last) from (values "+
			strings.Join(values, ", ")+") as sequences (name, last)")
	})
}

// serialColumns gives the columns of a table that own a sequence, and those that refer to such a column, each
// with that sequence. Its arguments are the table, and the list of tables whose sequences count.
const serialColumns = `
select attname, seqrelid::int8
from pg_attribute, pg_depend join pg_sequence on seqrelid = objid
where attrelid = %[1]d and classid = 'pg_class'::regclass and refclassid = classid and refobjid in (%[2]s)
  and ((attrelid, attnum) = (refobjid, refobjsubid) or exists (
    select from pg_constraint where conrelid = attrelid and conkey = array[attnum]
      and confrelid = refobjid and confkey = array[refobjsubid::int2]))
order by attnum`

// renumbered gives the keys of a table that the execution has filled anew, if it drew them from a sequence.
// That may have begun anew too, so that a second execution would not show that they vary.
func renumbered(
	ctx context.Context, conn *wire.Conn, oid int64, written []effects.WrittenTable,
) (names []string, _ error) {
	var refilled []string
	for _, table := range written {
		if table.Refilled {
			refilled = append(refilled, fmt.Sprint(table.OID))
		}
	}
	type serial struct {
		Column   string
		Sequence int64
	}
	serials, err := wire.Select[serial](ctx, conn,
		fmt.Sprintf(serialColumns, oid, strings.Join(refilled, ", ")))
	if err != nil {
		return nil, err
	}
	for _, s := range serials {
		err := reading(ctx, conn,
			func() error { return conn.Exec(ctx, fmt.Sprintf("select currval(%d)", s.Sequence)) })
		if err == nil {
			names = append(names, s.Column)
		} else if !wire.IsRefusal(err) { // which says that this session has not used the sequence
			return nil, err
		}
	}
	return names, nil
}
