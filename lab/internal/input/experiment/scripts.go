package experiment

import (
	"maps"
	"slices"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// Scripts are what splab itself sends for a variant.
type Scripts struct {
	Session sqlscript.Script // on each connection
	Reset   sqlscript.Script // untimed, before each execution
	SQL     sqlscript.Script // timed
	Check   sqlscript.Script // untimed; if there is one, its rows are the answer
	After   sqlscript.Script // untimed, after each sample
}

// written is Scripts before the set-up has given its variables.
type written struct{ session, reset, sql, check, after []sqlscript.Piece }

// Scripts fills in the variables that the set-up left.
func (v *Variant) Scripts(vars sqlscript.Vars) (Scripts, error) {
	var s Scripts
	if value, set := vars["AUTOCOMMIT"]; set {
		if on, _ := sqlscript.Truth(value); !on {
			return s, fault.Inputf(
				`%s: \set AUTOCOMMIT off does not reach the timed part; write BEGIN and COMMIT`,
				v.Name)
		}
	}
	var err error
	expander := sqlscript.NewExpander(vars)
	expand := func(pieces []sqlscript.Piece) (script sqlscript.Script) {
		if err == nil {
			script, err = expander.Expand(pieces)
		}
		return script
	}
	s.Session = expand(v.written.session)
	s.Reset = expand(v.written.reset)
	s.Check = expand(v.written.check)
	s.SQL = expand(v.written.sql)
	s.After = expand(v.written.after)
	if err != nil {
		return s, err
	}
	if len(s.SQL) == 0 {
		return s, fault.Inputf("%s has no statement to time", v.Name)
	}
	for _, statement := range s.SQL {
		if statement.Gexec {
			return s, fault.Inputf(`%s: \gexec cannot be timed; use it in the set-up, or time a DO block`,
				statement.Place(0))
		}
		if statement.CopyIn && (v.Protocol != Simple || v.Copies > 0) {
			return s, fault.Inputf("%s: COPY FROM stdin can be timed only with the simple protocol, "+
				"and without copies", statement.Place(0))
		}
	}
	return s, nil
}

// finish finds what is wrong with the variants' scripts, where that can be told
// before psql has run. sure has each one's variables.
func (p *Plan) finish(s survey, sure []sqlscript.Vars) error {
	if remarks := slices.Compact(slices.Sorted(slices.Values(s.remarks))); remarks != nil {
		text := "These do not do what they would in psql: " + record.Some(remarks, "; ") + "."
		p.Diagnostics = append(p.Diagnostics, record.Diagnostic{Code: record.LeftOut, Text: text})
	}
	p.Secrets = s.secretsIn(p.Variants)
	for _, name := range p.Swept {
		if slices.Contains(p.Secrets, name) {
			return fault.Inputf("%s is a password, and a sweep would show it in the results' names; "+
				"give it one value", name)
		}
	}
	p.Mentions = s.mentions
	p.outsideWrite = s.outsideWrite
	p.Variables = slices.Sorted(maps.Keys(s.uses))
	needsPsql := slices.ContainsFunc(p.Variables, IsPsqlVariable)
	onlyForVariables := &Step{Part: sqlscript.Part{Source: sqlscript.Text("psql", 1, "")}, SeemsToRead: true}
	for i := range p.Variants {
		v := &p.Variants[i]
		if v.Pgbench != nil {
			p.Mentions.note(sqlscript.Piece{Text: v.Pgbench.Text}, false)
		}
		for _, step := range v.Setup {
			if step.databases == nil {
				continue
			}
			if err := step.chooseDatabase(p.Variants); err != nil {
				return err
			}
			step.databases = nil // so that it is chosen only once
		}
		if needsPsql && len(v.Setup) == 0 {
			v.Setup = []*Step{onlyForVariables}
		}
		if v.Pgbench != nil || needsPsql ||
			slices.ContainsFunc(v.Setup, func(s *Step) bool { return s.runs }) {
			continue
		}
		if _, err := v.Scripts(sure[i]); err != nil {
			return err
		}
	}
	return nil
}

// after puts a variant's own part after what it shares, which it copies only if it must.
func after[T any](shared []T, own ...T) []T { return append(slices.Clip(shared), own...) }
