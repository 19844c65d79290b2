package record

// Growth says how the time of one execution grows with a size: as that size to the power of Exponent.
type Growth struct {
	Variant string `json:"variant"`
	// Server is empty in a run that has only one.
	Server string `json:"server,omitempty"`
	// Param is the size, and At has the values of the other swept parameters.
	Param string `json:"param"`
	At    Point  `json:"at,omitempty"`
	// Points is the number of sizes that were timed. Two fit any power.
	Points int `json:"points"`
	// Exponent is fitted to all the sizes. If they follow no one power, its interval also holds the
	// exponents between neighbouring sizes.
	Exponent Estimate `json:"exponent"`
	// LastExponent is that between the two largest sizes. It is nil if all sizes follow one power.
	LastExponent *Estimate `json:"last_exponent,omitempty"`
	// Part names the line or the plan node that grows fastest. It is empty if the profiles show none.
	Part string `json:"part"`
}

// Key names the results whose growth this is, by all but their size.
func (g Growth) Key() Key { return Key{Variant: g.Variant, Build: g.Server, Point: g.At} }
