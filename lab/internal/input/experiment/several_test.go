package experiment

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"splab/lab/experiments"
	"splab/lab/internal/fault"
)

func TestEachExperimentTakesTheChoicesThatItHas(t *testing.T) {
	parts, err := LoadAll(experiments.Files, []string{"norm", "call", "survey"},
		Choices{Variants: []string{"spi", "json"}, Set: []string{"rows=7"}})
	if err != nil || len(parts) != 2 {
		t.Fatalf("got %d parts, and %v", len(parts), err)
	}
	norm := parts[0].Plan
	survey := parts[1].Plan
	if names(norm) != "spi" || norm.Variants[0].Units != 7 || names(survey) != "json spi" {
		t.Errorf("got %s and %s", names(norm), names(survey))
	}
	if survey.Time != DefaultTime {
		t.Errorf("two workloads get %s", survey.Time)
	}
}

func TestMistakesAmongSeveral(t *testing.T) {
	for want, c := range map[string]struct {
		args    string
		choices Choices
	}{
		"given twice":                    {args: "norm call norm"},
		`did you mean "call"`:            {args: "norm cal"},
		"cannot go beside":               {args: "norm several.go"},
		`has a variant "spy"`:            {"norm call", Choices{Variants: []string{"spy"}}},
		"has that parameter":             {"norm call", Choices{Set: []string{"row=1"}}},
		"not compared with each other":   {"survey", Choices{Baseline: "json"}},
		"--units are for plain SQL file": {"norm call", Choices{Units: 5}},
	} {
		_, err := LoadAll(experiments.Files, strings.Fields(c.args), c.choices)
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", c.args, err, want)
		}
	}
}

func TestShardsShareOutEveryVariantOnce(t *testing.T) {
	parts, err := LoadAll(experiments.Files, []string{"survey", "norm", "call"}, Choices{})
	if err != nil {
		t.Fatal(err)
	}
	whole := parts[0].Plan.Time
	variantsOf := func(parts []Part) (all []string) {
		for _, part := range parts {
			for _, name := range part.Plan.VariantNames() {
				all = append(all, part.Name+"/"+name)
			}
		}
		return slices.Sorted(slices.Values(all))
	}
	for shards := 1; shards <= 6; shards++ {
		var dealt []Part
		for k := 1; k <= shards; k++ {
			slices.Reverse(parts) // as another machine's shell might
			shard, err := Shard(parts, k, shards)
			if err != nil {
				t.Fatal(err)
			}
			survey := shard[len(shard)-1].Plan
			if share := whole / time.Duration(shards); survey.Time < share*3/4 || survey.Time > share*5/4 {
				t.Errorf("shard %d/%d surveys for %s", k, shards, survey.Time)
			}
			dealt = append(dealt, shard...)
		}
		if !slices.Equal(variantsOf(dealt), variantsOf(parts)) {
			t.Errorf("%d shards have %v", shards, variantsOf(dealt))
		}
	}
	if _, err := Shard(parts, 99, 99); !errors.Is(err, fault.ErrInput) {
		t.Errorf("an empty shard gives %v", err)
	}
}
