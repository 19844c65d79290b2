//go:build slow

package session

import (
	"testing"
)

// The oldest has a statistics collector, and the newest other buffer tags.
func TestSlowTrialsOnOtherVersions(t *testing.T) {
	for _, spec := range []string{"conda:12", "conda:18"} {
		t.Run(spec, func(t *testing.T) {
			srv := startServer(t, spec)
			t.Run("what needs fresh data", func(t *testing.T) { testUnsteady(t, srv) })
			t.Run("sessions stay as reported", func(t *testing.T) { testSessionState(t, srv) })
			t.Run("buffers outlast a restart", func(t *testing.T) { testBuffers(t, srv) })
		})
	}
}
