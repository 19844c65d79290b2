package record

import (
	"testing"

	"github.com/google/pprof/profile"
)

func TestExecutionFollowsTheComments(t *testing.T) {
	p := &profile.Profile{}
	NoteExecution(p, Execution{Places: []Place{{}, {Kind: InStatement, Name: "old"}}})
	before := ExecutionOf(p)
	EditPlaces(p, func(place *Place) { place.Name = "new" })
	if old, edited := before.Places[1].Name, ExecutionOf(p).Places[1].Name; old != "old" || edited != "new" {
		t.Errorf("the place was %q before the edit, and %q after it", old, edited)
	}
	NoteExecution(p, before)
	if merged := ExecutionOf(p); merged.Places != nil {
		t.Errorf("a profile of two recordings has the places %v", merged.Places)
	}
}
