package options

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestEachFieldHasAFlag(t *testing.T) {
	const withoutFlag = 3 // Experiment, Progress, and Shard, which only compare has
	if flags, fields := len(new(Options).Flags()),
		reflect.TypeFor[Options]().NumField(); flags != fields-withoutFlag {
		t.Errorf("%d flags for %d fields", flags, fields)
	}
}

func TestArguments(t *testing.T) {
	o := Options{
		Variants: []string{"a", "b"}, Set: []string{"x=1,2", "y=3"}, Each: true, Units: 1e6,
		Clients: []int{1, 8},
		Restore: "auto", Time: time.Minute, Precision: 0.005, Profile: "auto", Cache: "cold", Seed: 7,
		Layouts: 3,
	}
	const want = "--variant a,b --set x=1,2 --set y=3 --each --units 1000000 --clients 1,8 --restore auto " +
		"--time 1m0s --precision 0.5% --cache cold --layouts 3"
	if got := strings.Join(o.Arguments(), " "); got != want {
		t.Errorf("got %s", got)
	}
}
