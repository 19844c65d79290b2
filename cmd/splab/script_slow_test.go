//go:build slow

package main

import "testing"

// TestSlowScripts runs the longer stories.
func TestSlowScripts(t *testing.T) { runScripts(t, "slow-script") }
