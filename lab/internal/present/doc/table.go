package doc

// Table is rows of cells, each with one cell for every column.
type Table struct {
	Columns []Column
	Rows    []Row
	// Keys is how many leading columns name a row. A layout that has to split
	// the table repeats them. Zero means one.
	Keys int
}

// Kind says what a column holds.
type Kind int

// The kinds of column.
const (
	Words  Kind = iota // aligned left; may be wrapped
	Number             // aligned right; never wrapped
	Bars               // drawn as wide as there is room for, or left out
)

// Column is a table's heading for one column.
type Column struct {
	Title string
	Kind  Kind
	// Spare marks a column that a narrow page does better to leave out than to
	// break names for.
	Spare bool
	// Kept marks bars that are worth wrapping the words for.
	Kept bool
	// Origin is where bars that run both ways start, as a fraction of the column's width.
	Origin float64
}

// NumberColumn is a column of that kind.
func NumberColumn(title string) Column { return Column{Title: title, Kind: Number} }

// Row is one row of a table.
type Row struct {
	Cells []Cell
	// Strong marks a total, or the row that others are measured against.
	Strong bool
	// Break starts a new group of rows.
	Break bool
}

// Tone is a cell's meaning, for layouts with colour. It never says what the
// text does not.
type Tone string

// The tones. The zero value is ordinary text.
const (
	Worse   Tone = "worse"
	Better  Tone = "better"
	Quiet   Tone = "quiet"
	Caution Tone = "caution"
)

// Cell is one cell of a table.
type Cell struct {
	Text string
	// Prose, if it is set, is Text with its styles.
	Prose Prose
	Tone  Tone
	// Indent is the depth of a row in a tree.
	Indent int
	// Inferred marks a function's name as a guess.
	Inferred bool
	// Category, when set, is the cost category whose colour the cell takes.
	Category string
	// Heat, from 0 to 1, is how much the cell stands out in a matrix.
	Heat float64
	Bar  *Bar // in a Bars column; nil draws nothing
}

// ProseCell is a cell whose words have styles.
func ProseCell(spans ...Span) Cell { return Cell{Text: Prose(spans).String(), Prose: spans} }

func (Table) block() {}
