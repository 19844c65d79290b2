package analysis

import (
	"fmt"
	"strings"

	"splab/lab/internal/record"
)

// shared gathers the diagnostics that results raise one by one, so that one which
// many raise is given once.
type shared []record.Diagnostic

func (s *shared) add(result string, diagnostics ...record.Diagnostic) {
	for _, d := range diagnostics {
		d.Results = []string{result}
		*s = append(*s, d)
	}
}

// among names the results in each text, unless it holds for all of so many.
func (s shared) among(results int) []record.Diagnostic {
	distinct := record.Distinct(s)
	for i, d := range distinct {
		if len(d.Results) < results {
			distinct[i].Text = strings.Join(d.Results, ", ") + ": " + d.Text
		}
	}
	return distinct
}

// instances gathers what each result has to show of one kind of doubt.
type instances struct {
	results []string
	clauses []string
}

func (in *instances) add(result, format string, args ...any) {
	in.results = append(in.results, result)
	in.clauses = append(in.clauses, result+" "+fmt.Sprintf(format, args...))
}

// diagnostic is nil without instances. format has a %s for the first few.
func (in *instances) diagnostic(code record.Code, format, fix string) []record.Diagnostic {
	if len(in.results) == 0 {
		return nil
	}
	text := fmt.Sprintf(format, record.Some(in.clauses, "; "))
	return []record.Diagnostic{{Code: code, Results: in.results, Text: text, Fix: fix}}
}
