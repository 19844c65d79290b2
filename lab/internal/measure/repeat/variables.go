package repeat

import (
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/server/wire"
)

// A set-up may compute a variable, such as a generated key, with \gset. The script runs that set-up again
// and gets another value, so it must refer to the variable and not hold the value that splab saw.

// computedAt gives the variables that have been computed by the end of a stage of r's.
func (r *Result) computedAt(at *dataset.Stage) map[string]string {
	values := r.Data.Computed(at)
	maps.DeleteFunc(values, func(name, _ string) bool { return at.Left.Vars[name] == "" })
	return values
}

// copyVariables sets each of the computed variables, under one prefix, from that under another.
func (w *repeater) copyVariables(computed map[string]string, to, from string) {
	for _, name := range slices.Sorted(maps.Keys(computed)) {
		w.Line(`\set %s%s :%s%[2]s`, to, name, from)
	}
}

// sharedPrefix is for the values that the shared set-up left, as a variant's own may change them.
const sharedPrefix = "splab_shared_"

// setVariables gives a step those that it uses, as they were when splab ran it.
func (w *repeater) setVariables(r *Result, step *experiment.Step, before *dataset.Stage) {
	vars := r.Data.VarsAfter(before)
	computed := r.computedAt(before)
	for _, name := range slices.DeleteFunc(slices.Clone(step.Uses), experiment.IsPsqlVariable) {
		switch value, given := vars[name]; {
		case computed[name] != "":
		case given:
			w.Line(`\set %s %s`, sqlscript.Quote(name), sqlscript.Quote(w.Secrets.HideValue(name, value)))
		case w.variables[name]: // which another variant has set
			w.Line(`\unset %s`, sqlscript.Quote(name))
		}
	}
}

// withVariables returns a function that puts the computed variables back into one of r's scripts.
func (r *Result) withVariables() func(sqlscript.Script) sqlscript.Script {
	last := r.Data.Last()
	texts := map[string]string{}
	if computed := r.computedAt(last); len(computed) > 0 {
		all := func(s experiment.Scripts) sqlscript.Script {
			return slices.Concat(s.Session, s.Reset, s.SQL, s.After)
		}
		filled := all(r.Data.ScriptsWithout(nil))
		if written := all(r.Data.ScriptsWithout(computed)); len(written) == len(filled) {
			for i := range filled {
				texts[filled[i].Text] = written[i].Text
			}
		}
	}
	return func(script sqlscript.Script) sqlscript.Script {
		script = slices.Clone(script)
		for i := range script {
			if written, has := texts[script[i].Text]; has {
				script[i].Text = written
			}
		}
		return script
	}
}

// literalWithVariables gives text as an expression of SQL, in which psql fills in the computed variables.
func (r *Result) literalWithVariables(text string) string {
	var replacements []string
	computed := r.computedAt(r.Data.Last())
	for _, name := range slices.Sorted(maps.Keys(computed)) {
		if value := computed[name]; !strings.ContainsAny(value, `'\`) {
			replacements = append(replacements, value, "' || :'"+name+"' || E'")
		}
	}
	return strings.NewReplacer(replacements...).Replace(wire.Literal(text))
}
