// Package outcome finds out whether two results do the same job. An outcome is what one execution leaves
// behind: the rows that it returns, and the contents of the tables that it writes.
//
// Rows are kept in a temporary file, and compared by their digests. Only where those differ do they go to
// the server, which pairs them up and counts what differs. So the memory that it takes is bounded.
//
//	spool.go      the temporary file
//	rows.go       a set of rows in it
//	answers.go    taking the rows that statements return
//	tables.go     taking the rows of written tables
//	compare.go    the comparison of two results, and the further executions that it may need
//	parts.go      which answers and tables are compared with which
//	match.go      the comparison of one answer or table
//	describe.go   how one differs
//	columns.go    which columns are compared with which, and how
//	ignore.go     the columns and tables that the user leaves out
//	digest.go     digests of some columns
//	varying.go    what differs between two executions of the baseline
//	mask.go       how that is masked within a column
//	sequences.go  keys from sequences, which must be seen to vary
//	references.go foreign keys that refer to such keys
//	random.go     what comes of random()
//	pairing.go    the server's part
//	order.go      whether an answer's order counts
//	setups.go     set-ups that do not make the same data twice
//
// docs/method.md gives the rules.
package outcome

// Outcome is what one execution has left behind.
type Outcome struct {
	// Answers has a set of rows for each statement that returned one.
	Answers []*Answer
	// Tables has those that the execution wrote, and any others that were asked for, by name.
	Tables map[string]*Table
	// Unreadable names the tables that the server refused to read, or is allTables.
	Unreadable []string
	// Sequences has the last value of each sequence that has one. It is nil if no table was written.
	Sequences []Sequence
	// Draws is the number of the timed part's calls of random(), up to manyDraws.
	Draws int
	// RolledBack is set if the tables were read just before a ROLLBACK that ends the timed part.
	RolledBack bool
}

const allTables = "the data"

// Summary shows the last answer: a single row itself, and else the number of rows and their digest.
func (o *Outcome) Summary() string {
	if len(o.Answers) == 0 {
		return (&Rows{}).String()
	}
	return o.Answers[len(o.Answers)-1].String()
}
