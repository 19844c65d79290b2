package record

// Inspection is what one untimed execution and the catalog showed of the places in a result's profile.
// Its maps are by the index of a place.
type Inspection struct {
	Nodes map[int]InspectedNode
	// Statements has the runs of each one's executor, of which a cursor has one for each fetch.
	Statements map[int]Fetches
	Functions  map[int]Routine
}

// InspectedNode is a plan node.
type InspectedNode struct {
	NodeWork
	// IsSubplan marks the top of a subquery that its parent runs whenever it needs the value.
	IsSubplan bool `json:"is_subplan"`

	// The rest is only for a scan of a table's own pages. Table is its name as SQL must spell it.
	// A partition has the name of the whole table.
	Table string
	// RowsPerPage would fit if all were live. It is 1 if the rows' width is not known.
	RowsPerPage float64 `json:"rows_per_page"`
	// RowSecurity is set if policies apply to the table.
	RowSecurity bool `json:"row_security"`
	// Clauses counts those that its filter joins by AND. Some of them are Comparisons.
	Clauses     int
	Comparisons []Comparison
	Invariants  []Invariant
	// FilterFunctions are called for each row that it reads, and OutputFunctions for each that it keeps.
	// They are named as in an Invariant.
	FilterFunctions []string `json:"filter_functions"`
	OutputFunctions []string `json:"output_functions"`
}

// Comparison is a clause of a filter that compares something from the row with a value.
type Comparison struct {
	// Operand is the side that comes from the row, as SQL.
	Operand, Operator string
	IsColumn          bool `json:"is_column"`
	IsImmutable       bool `json:"is_immutable"`
	// Index begins with Operand, if any does.
	Index string
	// Column is set if Operand is an expression of just one, and ColumnIndex if an index begins with that.
	Column      string
	ColumnType  string `json:"column_type"`
	ColumnIndex string `json:"column_index"`
	// CastTo is set if Operand is Column, which the server has converted to that type unasked.
	CastTo string `json:"cast_to"`
}

// Invariant is an expression in a filter that takes nothing from the row, and is worked out for each.
type Invariant struct {
	SQL        string
	IsVolatile bool `json:"is_volatile"`
	// Functions are those that it calls, by the names that a profile has for them.
	Functions []string
}

// Fetches are the runs of a statement's executor in one execution, and the rows that those gave in all.
type Fetches struct{ Runs, Rows float64 }

// Routine is a function as the catalog has it.
type Routine struct {
	Signature, Name, Language                               string
	IsDefiner, HasSettings, IsStrict, ReturnsSet, IsTrigger bool
	// Volatility is VOLATILE, STABLE or IMMUTABLE.
	Volatility string
}

// Diagnosis is a known reason for slowness in the user's code, with its evidence.
type Diagnosis struct {
	Code DiagnosisCode `json:"code"`
	// At is a line of the user's file, as in "shop.sql:12". It is empty if that is not known.
	At string `json:"at"`
	// Share is of the result's time. No time is in two diagnoses. One about memory has none.
	Share float64 `json:"share"`
	// Text is a sentence without its full stop, and Fix is an imperative in lower case.
	Text string `json:"text"`
	Fix  string `json:"fix"`
	// InC is set if it is about the way in which a function in C uses SPI.
	InC bool `json:"in_c,omitempty"`
}

// DiagnosisCode names a kind of diagnosis.
type DiagnosisCode string
