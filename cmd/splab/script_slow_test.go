//go:build slow

package main

import "testing"

// TestSlowScripts runs the stories that build an extension or start several servers.
func TestSlowScripts(t *testing.T) { runScripts(t, "slow-script") }
