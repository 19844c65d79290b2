package experiment

import (
	"testing"

	"splab/internal/released"
	"splab/lab/experiments"
)

func TestReleasedKeysAndExperiments(t *testing.T) {
	released.Check(t, "toml", topKeys)
	released.Check(t, "toml-variant", variantKeys)
	var names []string
	for _, name := range Names(experiments.Files) {
		plan, err := Load(experiments.Files, []string{name}, Choices{Variants: []string{"all"}})
		if err != nil {
			t.Fatal(err)
		}
		for _, variant := range plan.VariantNames() {
			names = append(names, name+" --variant "+variant)
		}
		for _, param := range plan.Params {
			names = append(names, name+" --set "+param)
		}
	}
	released.Check(t, "experiment", names)
}

func TestASavedExperimentStillLoads(t *testing.T) {
	plan, err := Load(experiments.Files, []string{"../../../../testdata/format-1/experiment.toml"}, Choices{})
	if err != nil || plan.Baseline != "sql" || plan.Diagnostics != nil {
		t.Errorf("got %v", err)
	}
}
