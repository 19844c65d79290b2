package extension

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"testing"
)

// layers are the probe's folders. Each may include only its own headers, and those of earlier ones.
var layers = []string{"core", "buffers", "count", "places", "plans", "sampler", "clients"}

var include = regexp.MustCompile(`#include "(\w+)/`)

func TestTheProbeHasLayers(t *testing.T) {
	files, err := fs.Glob(Sources, "probe/src/*/*")
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for _, file := range files {
		text, err := Sources.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		own := slices.Index(layers, path.Base(path.Dir(file)))
		for _, included := range include.FindAllSubmatch(text, -1) {
			if slices.Index(layers, string(included[1])) > own {
				t.Errorf("%s includes a header of %s", file, included[1])
			}
		}
	}
}
