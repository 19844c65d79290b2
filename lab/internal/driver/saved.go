package driver

import (
	"os"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
	"splab/lab/internal/record/rundir"
	"splab/lab/internal/server/build"
)

// Saved is a run and its directory.
type Saved struct {
	Dir string
	Run *record.Run
	// builds are those that it was measured on, if this process did that.
	builds []*build.Build
}

// Open reads the run that name stands for, as rundir.Find takes it.
func Open(name string) (*Saved, error) {
	dir, err := rundir.Find(name)
	if err != nil {
		return nil, err
	}
	run, err := rundir.Load(dir)
	if err != nil {
		return nil, err
	}
	return &Saved{Dir: dir, Run: run}, nil
}

// Profile reads a result's profile.
func (s *Saved) Profile(result *record.Result) (*profile.Profile, error) {
	return rundir.LoadProfile(s.Dir, result)
}

// result finds the one that a user names. A run's only result needs no name.
func (s *Saved) result(name string) (*record.Result, error) {
	var names []string
	for _, result := range s.Run.Results {
		names = append(names, result.Name)
	}
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	result := s.Run.Result(name)
	switch {
	case len(names) == 0:
		return nil, fault.Inputf("the run %s has no results", s.Dir)
	case name == "":
		return nil, fault.Inputf("%s is a whole run; name one result, as in %[1]s:%s (choose from %s)",
			s.Dir, names[0], strings.Join(names, ", "))
	case result == nil:
		return nil, fault.Inputf("the run %s has no result %q; %s", s.Dir, name, fault.Suggest(name, names))
	}
	return result, nil
}

// isAlso reports whether other is the same run, under whatever path.
func (s *Saved) isAlso(other *Saved) bool { return sameFile(s.Dir, other.Dir) }

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
