package analysis

import (
	"fmt"
	"slices"
	"strconv"

	"splab/lab/internal/record"
)

// Summary is several runs, judged as one.
type Summary struct {
	// Members have copies of the runs, in which a verdict must stand out among those of all.
	Members []Member
	Tally
	// Missing names the experiments and shards that belong with these and have no run here.
	Missing []string
	// Diagnostics are about the runs together.
	Diagnostics []record.Diagnostic
}

// Join takes members without names. oneShard says that no other shard is expected.
func Join(members []Member, oneShard bool) Summary {
	var s Summary
	var runs []*record.Run
	for _, m := range members {
		run := *m.Run
		run.Results = slices.Clone(run.Results)
		runs = append(runs, &run)
		s.Members = append(s.Members, Member{Name: nameAmong(s.Members, &run), Dir: m.Dir, Run: &run})
	}
	lucky, tests := takeLuckyVerdicts(runs...)
	for run, names := range lucky {
		run.Doubts = run.With(manyResults(names, fmt.Sprintf("these runs together have %d", tests))...)
	}
	s.Tally = TallyOf(s.Members...)
	s.Missing = missing(runs, oneShard)
	s.Diagnostics = unlikeRuns(s.Members)
	return s
}

// nameAmong numbers an experiment that was run twice. The shards of a survey keep one name.
func nameAmong(earlier []Member, run *record.Run) string {
	usual := run.Experiment
	if run.Set != nil {
		usual = run.Set.Name
	}
	name := usual
	clashes := func(m Member) bool {
		isInBoth := func(result record.Result) bool { return m.Run.Result(result.Name) != nil }
		return m.Name == name && slices.ContainsFunc(run.Results, isInBoth)
	}
	for n := 2; slices.ContainsFunc(earlier, clashes); n++ {
		name = usual + "-" + strconv.Itoa(n)
	}
	return name
}

func missing(runs []*record.Run, oneShard bool) []string {
	var sets []record.Set
	for _, run := range runs {
		if run.Set != nil {
			sets = append(sets, *run.Set)
		}
	}
	var absent []string
	for _, own := range sets {
		expect := func(what string, is func(record.Set) bool) {
			isHere := func(s record.Set) bool {
				return s.Shards == own.Shards && slices.Equal(s.All, own.All) && is(s)
			}
			if !slices.ContainsFunc(sets, isHere) && !slices.Contains(absent, what) {
				absent = append(absent, what)
			}
		}
		for _, name := range own.Experiments {
			expect(name, func(s record.Set) bool { return s.Name == name && s.Shard == own.Shard })
		}
		for shard := 1; shard <= own.Shards && !oneShard; shard++ {
			expect(fmt.Sprintf("shard %d/%d of %s", shard, own.Shards, record.Some(own.All, ", ")),
				func(s record.Set) bool { return s.Shard == shard })
		}
	}
	return absent
}

// sameCode compares the sources of two servers, since two machines may compile one commit to different
// programs. For runs that were saved without digests, it goes by the names of commits and patches.
func sameCode(a, b record.Server) bool {
	sameSource := a.Commit == b.Commit && a.Modified == b.Modified && slices.Equal(a.Patches, b.Patches)
	if a.SourceDigest != "" && b.SourceDigest != "" {
		sameSource = a.SourceDigest == b.SourceDigest
	}
	return sameSource && a.Version == b.Version &&
		slices.EqualFunc(a.Extensions, b.Extensions, sameExtensionCode)
}

// sameExtensionCode allows for files in an extension's directory that play no part in its build,
// such as a saved report: it is also enough that the two were built to the same files.
func sameExtensionCode(a, b record.Extension) bool {
	if a.SourceDigest == "" || b.SourceDigest == "" {
		return a.Commit == b.Commit && a.Modified == b.Modified
	}
	return a.SourceDigest == b.SourceDigest || a.BuildID != "" && a.BuildID == b.BuildID
}

// unlikeRuns finds a server's name that stands for other code in a later run.
func unlikeRuns(members []Member) []record.Diagnostic {
	var diagnostics []record.Diagnostic
	first := map[string]record.Server{}
	firstIn := map[string]string{}
	for _, m := range members {
		for _, server := range m.Run.Servers {
			if earlier, met := first[server.Name]; !met {
				first[server.Name] = server
				firstIn[server.Name] = m.Dir
			} else if !sameCode(earlier, server) {
				diagnostics = append(diagnostics, record.Diagnostic{
					Code: record.UnlikeRuns,
					Text: fmt.Sprintf("%s is not the same code in %s as in %s",
						server.Name, m.Dir, firstIn[server.Name]),
					Fix: "join only runs of the same commits, patches and uncommitted changes",
				})
			}
		}
	}
	return record.Distinct(diagnostics)
}

// Gate judges every run. One that is missing, is of other code or compares nothing cannot pass.
func (s Summary) Gate(limit float64) Ruling {
	whole := Ruling{Compared: true}
	for _, absent := range s.Missing {
		whole.Unjudged = append(whole.Unjudged, "there is no run of "+absent)
	}
	for _, d := range s.Diagnostics {
		whole.Unjudged = append(whole.Unjudged, d.Text)
	}
	for _, m := range s.Members {
		named := func(clauses []string) (all []string) {
			for _, clause := range clauses {
				all = append(all, m.Name+": "+clause)
			}
			return all
		}
		own := Gate(m.Run, limit)
		if !own.Compared {
			own.Unjudged = append(own.Unjudged, "no result has a baseline")
		}
		whole.Slower = append(whole.Slower, named(own.Slower)...)
		whole.Undecided = append(whole.Undecided, named(own.Undecided)...)
		whole.Unjudged = append(whole.Unjudged, named(own.Unjudged)...)
		whole.PassedOver = append(whole.PassedOver, named(own.PassedOver)...)
	}
	return whole
}
