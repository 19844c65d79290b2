package story

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// A diagnostic has a doubt, which every reader must know, and a fix, which only the one who
// ran splab can apply. So a report that is sent has the doubts, and its sender gets the fixes.

// onlyForSender are the doubts that tell a reader elsewhere nothing: the intervals are in the
// table, and the rest did not bear on the figures.
var onlyForSender = []record.Code{
	record.Noisy, record.PrecisionMissed, record.ClosedTMPDIR, record.ExtensionFailed, record.IncompleteImage,
}

// shown gives diagnostics as the report's readers may see them.
func (s Style) shown(diagnostics []record.Diagnostic) []record.Diagnostic {
	shown := slices.Clone(diagnostics)
	for i, d := range shown {
		if s.ShowsRows {
			shown[i] = d.WithRows()
		} else {
			shown[i] = d.WithoutRows()
		}
	}
	return shown
}

func (s Style) doubt(d record.Diagnostic) string {
	if s.Sent && d.Fix != "" {
		return d.Text + "."
	}
	return d.String()
}

func (s Style) warnings(diagnostics []record.Diagnostic) doc.Section {
	return doc.Section{ID: "warnings", Title: "Warnings", Blocks: listOrNothing(s.doubts(diagnostics))}
}

func (s Style) doubts(diagnostics []record.Diagnostic) doc.List {
	var list doc.List
	for _, d := range s.shown(diagnostics) {
		if s.Full || !s.Sent || !slices.Contains(onlyForSender, d.Code) {
			list = append(list, s.doubt(d))
		}
	}
	return list
}

// fixes are what a report that is sent leaves out of its warnings.
func (s Style) fixes(diagnostics []record.Diagnostic) []string {
	var fixes []string
	for _, d := range s.shown(diagnostics) {
		if s.Sent && (d.Fix != "" || slices.Contains(onlyForSender, d.Code)) {
			fixes = append(fixes, d.String())
		}
	}
	return fixes
}

// unlessSent is for advice within a sentence.
func (s Style) unlessSent(advice string) string {
	if s.Sent {
		return ""
	}
	return advice
}

func (r *run) alerts() []doc.Alert {
	var alerts []doc.Alert
	if !r.Complete {
		cause := strings.TrimSuffix(strings.TrimSpace(cmp.Or(r.Error, "it was stopped early")), ".")
		ownWords := []string{"", record.Interrupted, record.StillStarting, record.StillMeasuring}
		if !r.ShowsRows && !slices.Contains(ownWords, r.Error) {
			cause = "it ended in an error" + r.unlessSent(", which splab report shows")
		}
		alerts = append(alerts, doc.Alert("This run is incomplete: "+cause))
	}
	for _, d := range r.found.Alerts {
		alerts = append(alerts, doc.Alert(r.doubt(d)))
	}
	return alerts
}

// otherDoubts are those that do not open the report.
func (r *run) otherDoubts() []record.Diagnostic {
	return slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d record.Diagnostic) bool {
		return slices.ContainsFunc(r.found.Alerts, func(alert record.Diagnostic) bool {
			return alert.Text == d.Text
		})
	})
}

const longerTime = "A longer --time narrows the intervals"

// advice is empty unless the report is sent.
func (r *run) advice() []string {
	if !r.Sent {
		return nil
	}
	advice := r.fixes(r.Diagnostics)
	for _, skip := range r.skipsWithReasons() {
		advice = append(advice, "Skipped "+skip)
	}
	if next := r.nextSearch(); next != "" {
		advice = append(advice, next+".")
	} else if len(r.found.Unclear) > 0 {
		advice = append(advice, "Some results are unclear. "+longerTime+".")
	}
	if r.Script != "" {
		advice = append(advice, "Attach "+filepath.Join(r.Dir, r.Script)+". "+r.scriptContents())
	}
	if r.ScriptValues != nil {
		advice = append(advice, "Look at the values of "+and(r.ScriptValues)+" in "+r.Script+
			", as the set-up may have read them from your data.")
	}
	return advice
}

func (r *run) scriptContents() string {
	switch {
	case r.ScriptFiles == nil:
		return "Read it first, as it has your set-up with its data and any passwords."
	case len(r.ScriptFiles) == 0:
		return "It has your scripts, without their passwords."
	}
	return "It has your scripts, without their passwords, and only names " + and(r.ScriptFiles) +
		", which its readers need too."
}

// skips only names the variants to readers elsewhere, as a reason comes with its fix.
func (r *run) skips() doc.List {
	if !r.Sent || r.Full {
		return r.skipsWithReasons()
	}
	var names []string
	for _, s := range r.Skipped {
		names = append(names, r.skippedName(s))
	}
	if names == nil {
		return nil
	}
	return doc.List{several(names, mostNamed) + " could not be run."}
}

func (r *run) skippedName(s record.Skipped) string {
	key := r.KeyOfSkipped(s)
	return key.Variant + unlessBlank(" on %s", key.Build)
}

// skipsWithReasons gives each reason once, after all the variants that it holds for.
func (r *run) skipsWithReasons() doc.List {
	var reasons []string
	names := map[string][]string{}
	for _, s := range r.Skipped {
		reasons = appendNew(reasons, s.Reason)
		names[s.Reason] = append(names[s.Reason], r.skippedName(s))
	}
	var list doc.List
	for _, reason := range reasons {
		list = append(list, strings.Join(names[reason], ", ")+": "+reason)
	}
	return list
}
