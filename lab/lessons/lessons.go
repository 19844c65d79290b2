// Package lessons carries the course of `splab learn`. It is not a public API.
package lessons

import "embed"

// Files holds each lesson as N-NAME.md and its experiment as N-NAME.toml.
//
//go:embed *.md *.toml
var Files embed.FS
