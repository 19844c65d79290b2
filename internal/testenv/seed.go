package testenv

import (
	"flag"
	"testing"
)

// SeedProperties has rapid draw the same cases in every run, unless -rapid.seed gives others.
func SeedProperties(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
}
