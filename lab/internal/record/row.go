package record

import "slices"

// View says how Rows split a profile.
type View struct {
	By Split `json:"by,omitempty"`
	// Under keeps only that function and what it calls.
	Under string `json:"under,omitempty"`
}

// Split is a value of --by.
type Split string

// The splits.
const (
	// ByCall is a tree of calls, each with the time in and below it.
	ByCall Split = "call"
	// BySource is by line of C.
	BySource Split = "source"
	// ByAllocation is by the function that asked for memory or for a copy.
	ByAllocation Split = "allocation"
	// ByLine is by line of PL/pgSQL, and by function in other languages.
	ByLine Split = "line"
	// ByStatement is by SQL statement, at any depth, and by its phase.
	ByStatement Split = "statement"
	// ByNode is by plan node.
	ByNode Split = "node"
	// ByWait is by wait event.
	ByWait Split = "wait"
)

// Splits are all that there are.
var Splits = slices.Concat(SQLSplits, []Split{ByCall, BySource, ByAllocation})

// SQLSplits are those that need a profile with an Execution.
var SQLSplits = []Split{ByLine, ByStatement, ByNode, ByWait}

// IsOfSQL reports whether s is among SQLSplits.
func (s Split) IsOfSQL() bool { return slices.Contains(SQLSplits, s) }

var rests = map[Split]string{
	ByLine: "[no function]", ByStatement: "[no statement]", ByNode: "[no node]", ByWait: "[on CPU]",
}

// Rest names the row that has the time which no other has, for one of SQLSplits.
func (s Split) Rest() string { return rests[s] }

// Row is one part of a profile, in a View. Its Share is of the whole profile.
type Row struct {
	Name      string    `json:"name"`
	Share     float64   `json:"share"`
	NsPerUnit *Estimate `json:"ns_per_unit,omitempty"`
	// Amount is per unit, and nil unless the row has something that was counted.
	*Amount
	Detail
}

// RowChange is a Row in two profiles.
type RowChange struct {
	Change
	// BaseAmount and NewAmount are as Row.Amount.
	BaseAmount *Amount `json:"base_amount,omitempty"`
	NewAmount  *Amount `json:"new_amount,omitempty"`
	Detail
}

// Detail is what a row has besides its figures.
type Detail struct {
	// ID numbers a call from 1, and Parent is that of its caller, or 0.
	ID     int `json:"id,omitempty"`
	Parent int `json:"parent,omitempty"`
	// Meaning says in plain words what a well-known call is.
	Meaning string `json:"meaning,omitempty"`
	// Recursive marks a call that also stands for its own calls of itself, direct or not.
	Recursive bool `json:"recursive,omitempty"`

	// Function holds a line, and Callees are the calls that take most of its time.
	Function    string   `json:"function,omitempty"`
	Text        string   `json:"text,omitempty"`
	Callees     []string `json:"callees,omitempty"`
	InExtension bool     `json:"in_extension,omitempty"`

	// Line is the number of a line of PL/pgSQL. ShareWithCalls also has the functions that it calls.
	Line           int     `json:"line,omitempty"`
	ShareWithCalls float64 `json:"share_with_calls,omitempty"`
	// At is the file and the line of the user's that has the row's SQL, as Place.At gives them.
	At string `json:"at,omitempty"`
	// Statement is the SQL of a statement or a node. Phase is Executing, or the kind of its place.
	Statement string    `json:"statement,omitempty"`
	Phase     PlaceKind `json:"phase,omitempty"`
	// From has the lines and functions through which it was mostly reached, the outermost first.
	From []string `json:"from,omitempty"`
}

// Executing is the phase of a statement that has no place of its own.
const Executing PlaceKind = "execution"

// Amount is a number of calls. If they are allocations or copies, it has the bytes that they asked for.
type Amount struct {
	Calls float64 `json:"calls"`
	Bytes float64 `json:"bytes"`
}

// Add adds other to a.
func (a *Amount) Add(other Amount) {
	a.Calls += other.Calls
	a.Bytes += other.Bytes
}

// Request is what one function asked for.
type Request struct {
	// Category is Allocating or Copying.
	Category string `json:"category"`
	Name     Symbol `json:"name"`
	Amount
}

// The categories whose work is counted as well as timed.
const (
	Allocating = "allocset"
	Copying    = "memcpy"
)

// Cause is a call that holds much of a gap.
type Cause struct {
	// Functions has several only if they share a Meaning, as the two ends of a subtransaction do.
	Functions []Symbol `json:"functions"`
	Meaning   string   `json:"meaning,omitempty"`
	// Share is the part of the gap that arose in and below them, at most 1.
	Share float64 `json:"share"`
}
