//go:build slow

package scripts

import "testing"

func TestSlowSetUpsOnOtherVersions(t *testing.T) {
	for _, spec := range []string{"conda:12", "conda:18"} {
		t.Run(spec, func(t *testing.T) { testSetUps(t, spec) })
	}
}
