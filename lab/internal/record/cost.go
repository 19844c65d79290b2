package record

// Cost is one category's part of a profile. Shares are fractions of 1.
type Cost struct {
	Category  string    `json:"category"`
	Share     float64   `json:"share"`
	NsPerUnit *Estimate `json:"ns_per_unit,omitempty"` // nil when no time is known
	// Inferred is the part of Share whose category rests on inference, because
	// the build does not name the function.
	Inferred float64 `json:"inferred,omitempty"`
	// Callers are the nearest functions outside the category that asked for
	// this work, largest first. Their shares are of the whole profile.
	Callers []Caller `json:"callers,omitempty"`
}

// Caller is the part of a cost that one function asked for.
type Caller struct {
	Name      Symbol    `json:"name"`
	Share     float64   `json:"share"`
	NsPerUnit *Estimate `json:"ns_per_unit,omitempty"`
}

// Function is the time spent in one function itself.
type Function struct {
	Name      Symbol    `json:"name"`
	Category  string    `json:"category"`
	Share     float64   `json:"share"`
	NsPerUnit *Estimate `json:"ns_per_unit,omitempty"`
}

// Explanation is one profile by category, as `splab explain` prints it.
type Explanation struct {
	Source    string    `json:"source"`
	Event     string    `json:"event,omitempty"`
	Samples   int64     `json:"samples,omitempty"` // zero when unknown
	Unit      string    `json:"unit,omitempty"`    // "row"; empty when no time is known
	NsPerUnit *Estimate `json:"ns_per_unit,omitempty"`
	// CPUNsPerUnit is nil unless the profile has both clocks. Workers is as in an Execution.
	CPUNsPerUnit *Estimate  `json:"cpu_ns_per_unit,omitempty"`
	Workers      int        `json:"workers,omitempty"`
	Hotspot      *Hotspot   `json:"hotspot,omitempty"`
	Costs        []Cost     `json:"costs"`
	Functions    []Function `json:"functions"`
	// Requests are per unit, and nil unless allocations were counted. JSON has them only by allocation.
	Requests []Request `json:"-"`
	// Rows are those of the View, largest first. By allocation, Copies has the rows of memcpy.
	View
	Rows   []Row `json:"rows,omitzero"`
	Copies []Row `json:"copies,omitzero"`
	// Listings are those of the costliest functions, by line and by source.
	Listings []Listing `json:"listings,omitempty"`
	Doubts
}

// Diff is the difference between two profiles, largest change first.
type Diff struct {
	Base string `json:"base"`
	New  string `json:"new"`
	// Unit is the most telling one that both profiles support.
	Unit Unit `json:"unit"`
	// Tested is false when sample counts are unknown. Intervals then have no
	// width and nothing is marked significant, as nothing can be told from noise.
	Tested     bool     `json:"tested"`
	Total      Change   `json:"total"`
	Categories []Change `json:"categories"`
	Functions  []Change `json:"functions"`
	// Callers splits each category's change by who asked for the work.
	Callers []Change `json:"callers"`
	// Causes are the deepest calls that hold much of the total's change, the outermost first.
	Causes []Cause `json:"causes,omitempty"`
	// Hotspot is in the side that has the larger total.
	Hotspot *Hotspot `json:"hotspot,omitempty"`
	// View, Rows and Copies are as in an Explanation.
	View
	Rows   []RowChange `json:"rows,omitzero"`
	Copies []RowChange `json:"copies,omitzero"`
	// BaseListings and NewListings are each side's, as in an Explanation.
	BaseListings []Listing `json:"base_listings,omitempty"`
	NewListings  []Listing `json:"new_listings,omitempty"`
	Doubts
}

// Change is one row of a Diff, in its Unit.
type Change struct {
	Name string `json:"name"`
	// Category is set on functions and callers.
	Category string `json:"category,omitempty"`
	// CalledBy is set on a caller of waits, if one function called it for most of that time.
	CalledBy    string   `json:"called_by,omitempty"`
	Base        float64  `json:"base"`
	New         float64  `json:"new"`
	Delta       Estimate `json:"delta"`
	Significant bool     `json:"significant"`
}
