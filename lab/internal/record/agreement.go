package record

import "slices"

// Agreement is how one execution of a result compares with one of its baseline, from the same data: in the
// rows that they return, and in the tables that they write.
type Agreement struct {
	// SameAnswer is set if they returned the same rows, and SameData if they left the same rows in every
	// table that either wrote. Neither counts the columns that vary or are ignored, and neither is set if the
	// two returned nothing and wrote nothing.
	SameAnswer bool `json:"same_answer"`
	SameData   bool `json:"same_data"`
	// OtherOrder is set if the same rows were returned in another order.
	OtherOrder bool `json:"other_order,omitempty"`
	// OnlyOrdered names the one of the two results that has an ORDER BY, if the other has none.
	OnlyOrdered string       `json:"only_ordered,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	Omissions   []Omission   `json:"omissions,omitempty"`
}

// Difference is one way in which two answers differ, or two copies of a table.
type Difference struct {
	Kind DifferenceKind `json:"kind"`
	// Table is empty for an answer.
	Table string `json:"table,omitempty"`
	// Earlier is the place, as file:line, of the statement that gave an answer other than the last.
	Earlier string `json:"earlier,omitempty"`
	// Column has other values in so many Rows. One that has no name goes by its number.
	Column string `json:"column,omitempty"`
	Rows   int64  `json:"rows,omitempty"`
	// New and Base are the two numbers of rows, or of columns.
	New  int64 `json:"new,omitempty"`
	Base int64 `json:"base,omitempty"`
	// NewExample and BaseExample are the two values in one row. If the numbers of rows differ, the side with
	// more has a row that the other lacks. They are the user's data.
	NewExample  string `json:"-"`
	BaseExample string `json:"-"`
}

// DifferenceKind says which fields a Difference has.
type DifferenceKind string

// The kinds of difference.
const (
	OtherValues      DifferenceKind = "values"
	OtherRowCount    DifferenceKind = "rows"
	OtherColumnCount DifferenceKind = "columns"
	OtherOrder       DifferenceKind = "order"
)

// Omission is what a comparison left out for one reason.
type Omission struct {
	Reason OmissionReason `json:"reason"`
	// Names are those of columns or of tables, as the reason says. A column of an answer has no table
	// before it, and an answer as a whole is TheAnswer.
	Names []string `json:"names,omitempty"`
}

// TheAnswer stands for an answer among the names of tables.
const TheAnswer = "the answer"

// OmissionReason is why something was not compared.
type OmissionReason string

// The reasons that name columns.
const (
	// Varies is for those that differ between two executions of the baseline.
	Varies OmissionReason = "varies"
	// Ignored is for those of --ignore.
	Ignored OmissionReason = "ignored"
	// OnOneSide is for those that only one of a table's two copies has.
	OnOneSide OmissionReason = "on_one_side"
)

// The reasons that name tables.
const (
	// OtherTables is for those that one side writes in place of the other's.
	OtherTables OmissionReason = "other_tables"
	// Unrepeatable is for those whose rows differ between two executions of the baseline.
	Unrepeatable OmissionReason = "unrepeatable"
	// TooLarge is for those that are not identical, and whose rows could not be kept to find out more.
	TooLarge OmissionReason = "too_large"
	// Unreadable is for those that the server refused to read, or to compare.
	Unreadable OmissionReason = "unreadable"
	// SetupsVary is for those in which the two sides began with other rows. Both sides were therefore
	// compared from the baseline's rows.
	SetupsVary OmissionReason = "setups_vary"
	// UnlikeSetups is for the same tables, if the baseline's rows could not be copied. Nothing was compared.
	UnlikeSetups OmissionReason = "unlike_setups"
)

// The reasons that name nothing.
const (
	// EarlierAnswers is for all sets of rows but the last, if one side returns more of them.
	EarlierAnswers OmissionReason = "earlier_answers"
	// RolledBack is for a ROLLBACK that ends the timed part. The data was compared as it was before that.
	RolledBack OmissionReason = "rolled_back"
	// OtherUnits is for the data, if one side does more units of work in an execution.
	OtherUnits OmissionReason = "other_units"
	// NothingLeft is for two sides that return no rows and write no table.
	NothingLeft OmissionReason = "nothing_left"
	// PgbenchScript is for everything, as splab does not see what pgbench is sent.
	PgbenchScript OmissionReason = "pgbench_script"
)

// Omit adds names to those that were left out for a reason.
func (a *Agreement) Omit(reason OmissionReason, names ...string) {
	i := slices.IndexFunc(a.Omissions, func(o Omission) bool { return o.Reason == reason })
	if i < 0 {
		i = len(a.Omissions)
		a.Omissions = append(a.Omissions, Omission{Reason: reason})
	}
	for _, name := range names {
		if !slices.Contains(a.Omissions[i].Names, name) {
			a.Omissions[i].Names = append(a.Omissions[i].Names, name)
		}
	}
}

// IsInconclusive reports whether rows that should have been compared could not be, and may differ.
func (a *Agreement) IsInconclusive() bool {
	return slices.ContainsFunc(a.Omissions, func(o Omission) bool {
		return slices.Contains([]OmissionReason{Unrepeatable, TooLarge, Unreadable, UnlikeSetups}, o.Reason)
	})
}

// InAnswers gives the differences between the two answers.
func (a *Agreement) InAnswers() []Difference {
	return slices.DeleteFunc(slices.Clone(a.Differences), func(d Difference) bool { return d.Table != "" })
}

// InData gives the differences between tables.
func (a *Agreement) InData() []Difference {
	return slices.DeleteFunc(slices.Clone(a.Differences), func(d Difference) bool { return d.Table == "" })
}
