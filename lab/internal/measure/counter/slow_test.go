//go:build slow

package counter

import "testing"

func TestSlowOnEveryVersion(t *testing.T) {
	testVersions(t, "conda:12", "conda:13", "conda:14", "conda:16", "conda:17", "conda:18")
}
