package build

import (
	"maps"
	"strings"
	"testing"
)

func TestOnlyRelinked(t *testing.T) {
	links := []link{
		{Dir: "backend", Installed: "bin/postgres", Words: strings.Fields("cc a.o ../tz/t.o -o postgres")},
		{Dir: "pl", Installed: "lib/pl.so", Words: strings.Fields("cc -o pl.so p.o")},
	}
	const edit = "backend/a.c backend/a.o backend/.deps/a.Po backend/objfiles.txt backend/postgres"
	before := listing{}
	for name := range strings.FieldsSeq(edit + " tz/t.o tz/zic pl/p.o pl/pl.so pl/Makefile a.h unused.c") {
		before[name] = fileState{Size: 1}
	}
	const installAll = "all"
	for _, c := range []struct{ written, removed, want string }{
		{written: edit, want: "bin/postgres"},
		{written: "tz/t.o backend/postgres pl/p.o pl/pl.so", want: "bin/postgres lib/pl.so"},
		{written: "unused.c"},
		{written: "tz/t.o backend/postgres tz/zic", want: installAll},
		{written: edit + " pl/p.o", want: installAll},
		{written: edit + " a.h", want: installAll},
		{written: edit + " pl/Makefile", want: installAll},
		{written: edit + " new.c", want: installAll},
		{written: edit, removed: "unused.c", want: installAll},
		{written: edit + " new.c", removed: "unused.c", want: installAll},
	} {
		after := maps.Clone(before)
		for name := range strings.FieldsSeq(c.written) {
			after[name] = fileState{Size: 1, Modified: 1}
		}
		delete(after, c.removed)
		_, relinked, ok := onlyRelinked(before, after, links)
		var installed []string
		for _, l := range relinked {
			installed = append(installed, l.Installed)
		}
		if !ok {
			installed = []string{installAll}
		}
		if got := strings.Join(installed, " "); got != c.want {
			t.Errorf("%+v installs %q", c, got)
		}
	}
}
