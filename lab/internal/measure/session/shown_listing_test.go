package session

import (
	"testing"

	"splab/lab/internal/record"
)

func TestSourceThatMayHoldDataIsNotListed(t *testing.T) {
	const code = "execute format('do $$begin perform %L; end$$', name); perform 'written';"
	for function, want := range map[record.FunctionText]bool{
		{Name: record.DoBlock, Text: "begin perform 'written'; end"}:           true,
		{Name: record.DoBlock + " #2", Text: "begin perform 'Ann Smith'; end"}: false,
		{Name: "f", Text: "begin alter role r password 'one line'; end"}:       true,
		{Name: "f", Text: "begin alter role r password 'two\nlines'; end"}:     false,
	} {
		if got := mayBeListed(function, code); got != want {
			t.Errorf("%+v: got %v", function, got)
		}
	}
}
