// Package experiments carries the built-in experiments. It is not a public API.
package experiments

import "embed"

// Files holds one NAME.toml for each experiment.
//
//go:embed *.toml
var Files embed.FS
