package cluster

import (
	"strings"
	"testing"
)

func TestAProfiledServerComesFirst(t *testing.T) {
	linux, mac := candidates("linux")[0].spec.Text, candidates("darwin")[0].spec.Text
	if linux != "local" || !strings.HasPrefix(mac, "docker:") {
		t.Errorf("the first choices are %s on Linux and %s on macOS", linux, mac)
	}
}
