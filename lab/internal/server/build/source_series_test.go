package build

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

// pin reads the tree with suffix, without building it.
func (f fakeTree) pin(suffix string) *Build {
	f.Helper()
	builds, err := Pin(f.Context(), []Spec{{Kind: record.Source, Target: f.dir + suffix}}, quiet)
	if err != nil {
		f.Fatal(err)
	}
	return builds[0]
}

func textsOf(tree sourceTree) map[string]string {
	texts := map[string]string{}
	for name, file := range tree {
		texts[name] = string(file.data)
	}
	return texts
}

func TestASeriesInOneFileGivesItsLastCommit(t *testing.T) {
	f := newFakeTree(t)
	const body = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	f.write("src/e.c", "e1\n"+body)
	f.commit()
	f.write("src/a.c", "a2\n")
	f.write("src/b.c", "b2\n")
	f.write("src/c.c", "c1\n")
	f.write("src/e.c", "e2\n"+body)
	f.commit()
	f.git("mv src/a.c src/d.c")
	f.git("rm src/b.c src/c.c")
	f.write("src/e.c", "e3\n"+body)
	f.write("src/f.c", "e2\n"+body+"10\n") // a copy of e.c as the commit before this one left it
	f.commit()
	f.git("mv src/d.c src/g.c")
	f.commit()
	want := textsOf(f.pin("@HEAD").source.tree)
	diffs := func(options string) (all string) {
		for _, commit := range []string{"HEAD~2", "HEAD~1", "HEAD"} {
			all += f.git("diff " + options + " " + commit + "^ " + commit)
		}
		return all
	}
	plain := slices.DeleteFunc(slices.Collect(strings.Lines(diffs("--no-renames"))), func(line string) bool {
		return !strings.ContainsAny(line[:1], "-+@ ")
	})
	mails := f.git("format-patch --stdout --cover-letter -C HEAD~3")
	for name, text := range map[string]string{
		"mails": mails, "log": f.git("log --patch --reverse -C HEAD~3.."),
		"git-diffs": diffs("-C"), "plain-diffs": strings.Join(plain, ""),
	} {
		if got := textsOf(f.pin("@HEAD~3+" + f.write(name, text)).source.tree); !maps.Equal(got, want) {
			t.Errorf("%s give\n%q, want\n%q", name, got, want)
		}
	}
	encoded := mails + "From me\nContent-Transfer-Encoding: base64\n\nZGlmZgo=\n"
	_, err := buildSource(t.Context(), f.dir+"@HEAD~3+"+f.write("encoded", encoded))
	if err == nil || !strings.Contains(err.Error(), "encoded mail") {
		t.Errorf("a series with an encoded mail gave %v", err)
	}
}

func TestAStaleConfigureIsPointedOut(t *testing.T) {
	f := newFakeTree(t)
	f.write("configure.ac", "old\n")
	f.write("config/c.m4", "old\n")
	f.commit()
	input := "+" + f.write("input", patchOf("configure.ac", "old", "new"))
	macro := "+" + f.write("macro", patchOf("config/c.m4", "old", "new"))
	f.write("configure", fakeSources["configure"]+"# new\n")
	output := "+" + f.write("output", f.git("diff"))
	f.git("checkout configure")
	f.write("configure.ac", "new\n")
	for suffix, want := range map[string]string{
		"@HEAD" + input: "configure.ac", "@HEAD" + output + macro: "config/c.m4", "": "configure.ac",
		"@HEAD" + input + output: "", output: "",
	} {
		got := f.pin(suffix).Diagnostics
		named := len(got) == 1 && got[0].Code == record.IdlePatch && strings.Contains(got[0].Text, want)
		if want == "" && got != nil || want != "" && !named {
			t.Errorf("%q gave %v, want a warning about %q", suffix, got, want)
		}
	}
}

func FuzzSplitSeries(f *testing.F) {
	f.Add([]byte("From a\n" + patchOf("x", "1", "2") + "diff --git a/x b/y\nrename from x\nrename to y\n" +
		"diff --git a/x b/z\ncopy from x\ncopy to z\nindex 1..2\nFrom b\n"))
	f.Fuzz(func(t *testing.T, series []byte) {
		series = append(series, '\n')
		count := func(text []byte) int { return strings.Count("\n"+string(text), "\ndiff --git ") }
		parts := splitSeries(series)
		if joined := bytes.Join(parts, nil); count(joined) != count(series) || len(joined) > len(series) {
			t.Errorf("%q is split into %q", series, parts)
		}
	})
}
