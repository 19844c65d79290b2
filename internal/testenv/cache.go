package testenv

import "os"

// Tests share the usual cache. On a slow machine any set-up might be kept there, and a later test would then
// not run it. So every test program, and each splab that it starts, keeps none unless it is told to.
func init() {
	const variable = "SPLAB_KEEP_SETUPS"
	if os.Getenv(variable) == "" {
		_ = os.Setenv(variable, "none") // it fails only for a malformed name
	}
}
