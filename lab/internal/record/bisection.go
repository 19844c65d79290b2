package record

// Bisection is a search for the commit that changed a time.
type Bisection struct {
	// Commit is the one to blame. It is nil unless Outcome is Found.
	Commit  *string `json:"commit"`
	Outcome Outcome `json:"outcome"`

	Good      Commit  `json:"good"`
	Bad       Commit  `json:"bad"`
	Threshold float64 `json:"threshold"`
	// Variant and Point are what was followed, and Ends is its time on Bad over that on Good.
	// All are empty if the ends gave nothing to follow.
	Variant string    `json:"variant,omitempty"`
	Point   Point     `json:"point,omitempty"`
	Ends    *Estimate `json:"ends,omitempty"`
	// AlsoChanged names the other variants that differ between the ends.
	AlsoChanged []string `json:"also_changed,omitempty"`

	// Commits is how many in the range change a file that is built.
	Commits int    `json:"commits"`
	Steps   []Step `json:"steps"`
	// Suspects are the commits that the steps have left, the newest first. There
	// are several only if all but the first were skipped.
	Suspects []Commit `json:"suspects,omitempty"`
	// Compared is how many commits the last run measured together: the suspects, and any that they merge.
	Compared int `json:"compared,omitempty"`
	// Ranges divide the change from Good to Bad at the commits that were measured, oldest first.
	// They are nil if the search ended before it had suspects to confirm.
	Ranges []Range `json:"ranges,omitempty"`
	// Seconds includes the builds, and what was finished before any interruption.
	Seconds float64 `json:"seconds"`
}

// Followed is the result that a bisection follows, on no build in particular.
func (b *Bisection) Followed() Key { return Key{Variant: b.Variant, Point: b.Point} }

// Commit is one in git.
type Commit struct {
	Hash    string `json:"commit"`
	Subject string `json:"subject"`
}

// Short is enough of the hash to tell it from any other in PostgreSQL's history.
func (c Commit) Short() string {
	const digits = 10
	return c.Hash[:min(digits, len(c.Hash))]
}

// Step is one commit, measured against the good end.
type Step struct {
	Commit
	Side Side `json:"side"`
	// Ratio is nil for a commit that was skipped, which has a Reason instead.
	Ratio  *Estimate `json:"ratio,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// Unsure says that the interval reached over the middle, and the estimate decided.
	Unsure  bool    `json:"unsure,omitempty"`
	Seconds float64 `json:"seconds"`
}

// Range is the commits between two that were measured.
type Range struct {
	From Commit `json:"from"`
	To   Commit `json:"to"`
	// Commits is how many that change a built file are in one of the two and not in the other.
	Commits int `json:"commits"`
	// Ratio is the time at To over the time at From.
	Ratio Estimate `json:"ratio"`
}

// Side is the end that a commit is like. As in git, the bad end is the newer, even if it is the faster.
type Side string

// The sides.
const (
	GoodSide Side = "good"
	BadSide  Side = "bad"
	NoSide   Side = "skipped"
)

// Outcome is how a bisection ended.
type Outcome string

// The outcomes.
const (
	// Found is one commit that makes most of the change, against its parent.
	Found Outcome = "found"
	// AmongSkipped is Found for several commits together, which cannot be measured apart.
	AmongSkipped Outcome = "among_skipped"
	// Divided is a change of which several ranges make a part. A range may hold one jump or many.
	Divided Outcome = "divided"
	// Gradual is Divided where no range, and so no commit, makes a large part.
	Gradual Outcome = "gradual"
	// Unconfirmed is a commit that the steps led to, and that then did not differ from its parent.
	Unconfirmed Outcome = "unconfirmed"
	// EndsAlike and EndsUnclear leave nothing to search for.
	EndsAlike   Outcome = "ends_alike"
	EndsUnclear Outcome = "ends_unclear"
	// OnGoodBranch is a change between the ends' merge base and the good end.
	OnGoodBranch Outcome = "on_good_branch"
)
