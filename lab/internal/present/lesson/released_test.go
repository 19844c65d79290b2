package lesson

import (
	"maps"
	"slices"
	"testing"

	"splab/internal/released"
)

func TestReleasedActions(t *testing.T) {
	released.Check(t, "lesson-action", slices.Collect(maps.Keys(new(session).actions())))
}
