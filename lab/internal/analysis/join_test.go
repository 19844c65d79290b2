package analysis

import (
	"math"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func member(name string, run *record.Run) Member {
	run.Experiment = name
	return Member{Dir: name, Run: run}
}

func entryNames(entries []Entry) string {
	var list []string
	for _, e := range entries {
		list = append(list, e.Name+"/"+e.Result.Name)
	}
	return strings.Join(list, " ")
}

func TestJoinRanksAndAverages(t *testing.T) {
	s := Join([]Member{
		member("a", newBuildsBench(1, 1.1, 0.5, 1).run()),
		member("b", newBuildsBench(2, 0.8, 2).run()),
		member("a", newBuildsBench(3, 1.25).run()),
	}, false)
	got := []string{entryNames(s.Slower), entryNames(s.Faster), entryNames(s.Same), entryNames(s.Unclear)}
	want := []string{"b/w1@new a-2/w0@new a/w0@new", "a/w1@new b/w0@new", "a/w2@new", ""}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	mean := s.Means[0]
	truth := math.Pow(1.1, 1.0/6)
	if len(s.Means) != 1 || mean.Server != "new" || mean.Results != 6 || mean.Ratio.Low > truth ||
		mean.Ratio.High < truth || mean.Ratio.High/mean.Ratio.Low > 1.01 {
		t.Errorf("got %+v", s.Means)
	}
	ruling := s.Gate(0.5)
	if len(ruling.Slower) != 1 || !strings.HasPrefix(ruling.Slower[0], "b: w1@new is") ||
		ruling.Unjudged != nil {
		t.Errorf("got %+v", ruling)
	}
}

func TestAVerdictMustStandOutAmongAllRuns(t *testing.T) {
	narrow := newBuildsBench(1, 1).run()
	narrow.Results[1].Ratio = &record.Estimate{Value: 1.03, Low: 1.004, High: 1.056}
	narrow.Results[1].Verdict = record.Slower
	if s := Join([]Member{member("a", narrow)}, false); len(s.Slower) != 1 {
		t.Fatal("it does not stand alone")
	}
	s := Join([]Member{member("a", narrow), member("b", newBuildsBench(2, 1, 1, 1, 1, 1).run())}, false)
	if len(s.Slower) > 0 || !slices.Contains(codes(s.Members[0].Run), "many_results:w0@new") {
		t.Errorf("%s is slower, with %v", entryNames(s.Slower), codes(s.Members[0].Run))
	}
	if narrow.Results[1].Verdict != record.Slower {
		t.Error("the run itself was changed")
	}
}

func TestWhatIsMissingFailsTheGate(t *testing.T) {
	all := []string{"a", "b", "c", "d"}
	first := newBuildsBench(1, 1).run()
	first.Set = &record.Set{Name: "a", Experiments: []string{"a", "b"}, All: all, Shard: 1, Shards: 2}
	// The second shard of another command.
	other := newBuildsBench(2, 1).run()
	other.Set = &record.Set{Name: "x", Experiments: []string{"x"}, All: []string{"x"}, Shard: 2, Shards: 2}
	other.Servers[1].Commit = "another"
	s := Join([]Member{member("a", first), member("x", other)}, false)
	want := []string{"b", "shard 2/2 of a, b, c, and 1 more", "shard 1/2 of x"}
	if !slices.Equal(s.Missing, want) ||
		len(s.Gate(0.1).Unjudged) != len(want)+1 {
		t.Errorf("%q are missing, and the ruling is %+v", s.Missing, s.Gate(0.1))
	}
	if len(s.Diagnostics) != 1 || s.Diagnostics[0].Code != record.UnlikeRuns {
		t.Errorf("got %v", s.Diagnostics)
	}
	if own := Join([]Member{member("x", other)}, true); own.Missing != nil {
		t.Errorf("a shard misses %v of its own", own.Missing)
	}
	lone := newBench(1, "local")
	lone.add("only", "local", steady(1))
	if ruling := Join([]Member{member("lone", lone.run())}, false).Gate(0.1); ruling.Unjudged == nil {
		t.Error("a run that compares nothing passes")
	}
}

func TestRunsAreOfTheSameCodeByItsContent(t *testing.T) {
	tree := func(digest string, patches ...string) record.Server {
		return record.Server{Commit: "c", Modified: patches == nil, Patches: patches, SourceDigest: digest}
	}
	extension := func(digest, built string) record.Server {
		e := record.Extension{Commit: "c", Modified: true, SourceDigest: digest, BuildID: built}
		return record.Server{Extensions: []record.Extension{e}}
	}
	for name, c := range map[string]struct {
		a, b record.Server
		same bool
	}{
		"two working trees":          {tree("1"), tree("2"), false},
		"two patches of one name":    {tree("1", "x"), tree("2", "x"), false},
		"one patch under two names":  {tree("1", "x"), tree("1", "y"), true},
		"a run without a digest":     {tree("", "x"), tree("1", "x"), true},
		"that, with another patch":   {tree("", "x"), tree("1", "y"), false},
		"two trees of an extension":  {extension("1", "a"), extension("2", "b"), false},
		"one, on two machines":       {extension("1", "a"), extension("1", "b"), true},
		"one, beside other files":    {extension("1", "a"), extension("2", "a"), true},
		"one that was saved earlier": {extension("", "a"), extension("2", "b"), true},
	} {
		got := unlikeRuns([]Member{
			{Run: &record.Run{Servers: []record.Server{c.a}}},
			{Run: &record.Run{Servers: []record.Server{c.b}}},
		})
		if (len(got) == 0) != c.same {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
