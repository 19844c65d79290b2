package story

import (
	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// memoryDiagnoses words those that have no share of the time. Even a short report has them for every result,
// since nothing else in it would show a leak.
func (r *run) memoryDiagnoses(res *record.Result) (list doc.List) {
	for _, d := range res.Diagnoses {
		if d.Share == 0 && (r.Full || !r.isToldEarlier(res, d)) {
			list = append(list, d.Text+" ("+join("; ", "in "+res.Name, d.At)+"). Try this: "+d.Fix+".")
		}
	}
	return list
}

// isToldEarlier reports whether another point of a sweep, higher in the ladder, has the same leak.
func (r *run) isToldEarlier(res *record.Result, d record.Diagnosis) bool {
	for _, earlier := range r.found.Ladder {
		if earlier == res {
			break
		}
		for _, told := range earlier.Diagnoses {
			if told.Share == 0 && told.At == d.At && told.Fix == d.Fix && earlier.Variant == res.Variant &&
				earlier.Server == res.Server {
				return true
			}
		}
	}
	return false
}
