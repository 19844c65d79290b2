package doc

// Figures are drawn on pages only. What they show is also in a table, or is
// raw data that a text report has no room for.

// Stacks is one bar for each result, split by category.
type Stacks []Stack

// Stack is one bar of Stacks.
type Stack struct {
	Name, Total string
	Length      float64 // as a fraction of the scale; an outlier's is over 1
	Parts       []Part
}

// Part is one category's piece of a Stack.
type Part struct {
	Category string
	Amount   string // short enough for the bar
	Text     string // with the interval and the share
	Share    float64
}

// Curves plots values against a swept parameter.
type Curves struct {
	Caption        string
	XTitle, YTitle string
	X              []string // the parameter's values, in order
	Series         []Series
}

// Series is one line of Curves.
type Series struct {
	Name   string
	Points []Point
}

// Point is a positive value with its interval, at the index X of Curves.X.
type Point struct {
	X                int
	Value, Low, High float64
	Text             string
	// Best marks the series' best point.
	Best bool
}

// Strips shows each result's samples over the same stretch of time.
type Strips struct {
	Seconds float64
	Blocks  []float64 // when each block but the first began, in seconds
	Rows    []Strip
}

// Strip is one result's samples.
type Strip struct {
	Name, Median string
	Dots         []Dot
}

// Dot is a sample: when it ran, in seconds, and its time over the median's.
type Dot struct{ At, Ratio float64 }

// Flames stands where the flame graphs go. New names the profile to show first.
type Flames struct {
	New string
	// Differential opens on the difference from its base.
	Differential bool
}

// Culprit is a function that a report names for a difference. A flame graph makes it stand out.
type Culprit struct {
	// Sign is 1 if the function takes more time than in the base, and -1 if it takes less.
	Sign int `json:"sign"`
	// WithCalls is set if the difference is in the function's total, and not in its own time.
	WithCalls bool `json:"withCalls"`
}

func (Stacks) block() {}
func (Curves) block() {}
func (Strips) block() {}
func (Flames) block() {}
