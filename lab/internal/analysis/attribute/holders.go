package attribute

import (
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// Holder is a stack that allocated chunks of a memory context which were not freed.
type Holder struct {
	Context string
	record.Amount
	// Asker asked for the chunks, as in Requests.
	Asker string
	// Owner is the innermost function of an extension, if the stack has one. Line is its line, if that is
	// known, and Called is the function that it called there.
	Owner, Called string
	Line          record.Line
	// Categories and Functions are those of the frames from the Asker out to the Owner, without the Owner.
	Categories, Functions []string
}

// Holders reads those of a record.HeldMemory. The profile may be nil.
func Holders(p *profile.Profile) (holders []Holder) {
	if p == nil {
		return nil
	}
	w := newWalker(p)
	w.inlined = true // The compiler may have inlined the function that allocates.
	for _, s := range p.Sample {
		stack := w.walk(s)
		h := Holder{
			Context: s.Label[record.ContextLabel][0], Asker: record.Unknown,
			Amount: record.Amount{Calls: float64(s.Value[0]), Bytes: float64(s.Value[1])},
		}
		asker := callerOf(stack)
		if asker != nil {
			h.Asker = asker.name
		}
		for i, f := range slices.Backward(stack) {
			if f.category == workload {
				h.Owner, h.Line, h.Called = f.name, f.line, stack[i+1].identity
				break
			}
			if f.function == asker || h.Functions != nil {
				h.Categories, h.Functions = append(h.Categories, f.category), append(h.Functions, f.identity)
			}
		}
		holders = append(holders, h)
	}
	return holders
}
