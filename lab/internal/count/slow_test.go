//go:build slow

package count

import "testing"

func TestSlowOnTheVersionsBetween(t *testing.T) {
	testVersions(t, "conda:13", "conda:14", "local", "conda:16", "conda:17")
}
