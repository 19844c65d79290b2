package analysis

import "splab/lab/internal/record"

// policy is what a kind of diagnostic does, besides being listed. Whether one voids a verdict depends on the
// case, and is saved with it. One that does also opens the report and fails the gate.
type policy struct {
	// opens is set if it changes what a verdict is about, and so comes first in a report.
	opens bool
	// failsGate is empty unless it fails the gate. It then goes between the names of a result and its
	// baseline.
	failsGate string
}

var policies = map[record.Code]policy{
	record.AnswersDiffer:      {opens: true, failsGate: "does not give the same answer as"},
	record.DataDiffers:        {opens: true, failsGate: "does not leave the same data as"},
	record.SkippedBaseline:    {opens: true},
	record.WritesDiffer:       {opens: true},
	record.CommitNotTimed:     {opens: true},
	record.PreparationTimed:   {opens: true},
	record.CodeLayout:         {opens: true},
	record.TransactionsFailed: {opens: true},
}
