// Package lab measures why one way of doing a job in PostgreSQL is slower than
// another, and by how much. The splab command is a thin layer over it.
//
// [Compare] runs an experiment and saves a [Run]; [Open] reads one back. A run has a
// [Result] for each variant on each server at each point of a sweep: its time, its
// ratio to a baseline, the costs that the time splits into, its counts, and any
// [Diagnostic] that casts doubt on it. [CompareAll] and [OpenAll] join several runs in a
// [Summary], and [Bisect] searches commits. [Explain] and [Diff] read profiles.
package lab

import (
	"context"
	"io"

	"splab/lab/internal/driver"
	"splab/lab/internal/fault"
	"splab/lab/internal/secret"
	"splab/lab/options"
)

// ErrInput matches, through errors.Is, the errors that come of bad usage or
// input rather than of a failure.
var ErrInput = fault.ErrInput

// Version names this build of splab.
func Version() string { return driver.Version() }

// Redact removes the password from a URL, or from an argument that ends in one.
func Redact(text string) string { return secret.WithoutPassword(text) }

// Clean removes splab's caches, its images, and what killed runs left, and
// writes a line for each. Saved runs stay. While another splab is running, so
// do the caches and images.
func Clean(ctx context.Context, w io.Writer) error { return driver.Clean(ctx, w) }

// Progress is news from long work: a stage, or a note.
type Progress = options.Progress
