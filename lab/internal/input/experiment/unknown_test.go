package experiment

import (
	"testing"

	"splab/lab/internal/record"
)

func TestBracesThatAreNoParameter(t *testing.T) {
	const text = `params.rows = 1
		variant = [{name = "a", sql = "select ${rows}, '${rowz}'"}]`
	plan, err := FromTOML("x.toml", text, nil, Choices{})
	if err != nil || len(plan.Diagnostics) != 1 || plan.Diagnostics[0].Code != record.UnknownParameter {
		t.Errorf("got %+v, %v", plan, err)
	}
}
