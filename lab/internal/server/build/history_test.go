package build

import (
	"fmt"
	"slices"
	"testing"

	"splab/lab/internal/record"
)

func subjects(commits []record.Commit) (all []string) {
	for _, c := range commits {
		all = append(all, c.Subject)
	}
	return all
}

func TestHistoryIgnoresAndKeepsTheUsersBisection(t *testing.T) {
	f := newFakeTree(t)
	f.commit()
	f.git("tag good")
	for i := 1; i <= 7; i++ {
		file := "src/notes"
		if i == 7 { // which no build reads
			file = "COPYRIGHT"
		}
		f.write(file, fmt.Sprint(i))
		f.git("add --all")
		f.git(fmt.Sprint("commit --quiet --message c", i))
	}
	f.git("tag bad")
	f.git("bisect start HEAD~4 good")
	before := f.state()

	h, err := SourceHistory(t.Context(), f.dir)
	if err != nil {
		t.Fatal(err)
	}
	between, err := h.Between(t.Context(), []string{"good"}, "bad")
	want := []string{"c6", "c5", "c4", "c3", "c2", "c1"}
	if err != nil || !slices.Equal(subjects(between), want) {
		t.Errorf("got %v, %v", between, err)
	}
	halving, err := h.Halving(t.Context(), []string{"good"}, "bad")
	if err != nil || len(halving) != 6 || halving[0] != between[3] {
		t.Errorf("got %v, %v", halving, err)
	}
	if first, err := h.Before(t.Context(), []string{between[3].Hash}, "bad"); first != between[3] {
		t.Errorf("got %v, %v", first, err)
	}
	if f.state() != before {
		t.Error("the repository has changed")
	}
}
