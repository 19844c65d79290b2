package record

import "strings"

// Unit is what the figures of a Diff are in. In JSON it is "ns/row", "cpu ns/row",
// "cpu ms", "wall ms" or "share".
type Unit struct {
	Quantity Quantity
	// Per is the unit of work of a TimePerUnit or a CPUPerUnit, such as "row".
	Per string
}

// Quantity is a kind of Unit.
type Quantity string

// The quantities, the most telling first.
const (
	// TimePerUnit is nanoseconds of wall time per unit of work.
	TimePerUnit Quantity = "ns"
	// CPUPerUnit is the same of CPU time, in all processes.
	CPUPerUnit Quantity = "cpu ns"
	// WallTime and CPUTime are milliseconds over a whole recording.
	WallTime Quantity = "wall ms"
	CPUTime  Quantity = "cpu ms"
	// Share is a fraction of a profile.
	Share Quantity = "share"
)

// NsPer is nanoseconds per that unit of work.
func NsPer(work string) Unit {
	if work == "" {
		work = "unit"
	}
	return Unit{Quantity: TimePerUnit, Per: work}
}

// Clock is the one that weighs a profile's stacks in this unit.
func (u Unit) Clock() Clock {
	if u.Quantity == CPUTime || u.Quantity == CPUPerUnit {
		return CPU
	}
	return Wall
}

func (u Unit) String() string {
	if u.Per != "" {
		return string(u.Quantity) + "/" + u.Per
	}
	return string(u.Quantity)
}

// MarshalText is String.
func (u Unit) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (u *Unit) UnmarshalText(text []byte) error {
	quantity, per, _ := strings.Cut(string(text), "/")
	*u = Unit{Quantity: Quantity(quantity), Per: per}
	return nil
}
