// Package lab measures why one way of doing a job in PostgreSQL is slower than
// another, and by how much. The splab command is a thin layer over it.
//
// [Compare] runs an experiment and saves a [Run]; [Open] reads one back.
package lab

import (
	"runtime/debug"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/server"
)

// ErrInput matches, through errors.Is, the errors that come of bad usage or
// input rather than of a failure.
var ErrInput = fault.ErrInput

// release is the version of builds that carry no revision.
const release = "0.1.0"

// Version names this build of splab.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == "splab" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return release + "+" + setting.Value[:min(12, len(setting.Value))]
			}
		}
	}
	return release
}

// Redact removes the password from a URL, or from an argument that ends in one.
func Redact(text string) string { return server.Redact(text) }

// Progress is news from long work: a stage, or a note.
type Progress struct {
	// Stage says what is being done. Left is the time that all the measuring
	// still needs, out of Total; both are zero while that is unknown.
	Stage       string
	Left, Total time.Duration
	// Note, when it is not empty, is instead a line that the user should see.
	Note string
}
