package experiment

import (
	"slices"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
)

// sharedSetup is a set-up and what follows from it. That is worked out once,
// since a dump may have millions of statements and many variants may use it.
type sharedSetup struct {
	statements sqlscript.Script
	digest     string
	session    sqlscript.Session
	made       sqlscript.Made
}

func newSharedSetup(statements sqlscript.Script) (*sharedSetup, error) {
	s := &sharedSetup{statements: statements, digest: statements.Digest(), made: statements.Made()}
	if err := checkSetup(statements); err != nil {
		return s, err
	}
	return s, s.session.Add(statements)
}

func checkSetup(setup sqlscript.Script) error {
	if open := setup.OpenTransaction(); open < len(setup) {
		return fault.Inputf("%s: the set-up never commits this transaction; add COMMIT", setup[open].Place(0))
	}
	return refuseAlterSystem(setup)
}

func refuseAlterSystem(scripts ...sqlscript.Script) error {
	for _, statements := range scripts {
		for _, statement := range statements {
			if statement.Begins("alter", "system") {
				return fault.Inputf("%s: ALTER SYSTEM would reach every variant; use SET, "+
					"or --setting for the whole server", statement.Place(0))
			}
		}
	}
	return nil
}

// finish works out what follows from a variant's scripts: what each connection
// must repeat, and whether the variant needs a database of its own.
func (v *Variant) finish(shared *sharedSetup) error {
	if err := checkSetup(v.Setup); err != nil {
		return err
	}
	if err := refuseAlterSystem(v.Session, v.Reset, v.SQL, v.Check, v.After); err != nil {
		return err
	}
	for _, statement := range v.SQL {
		if statement.Gexec {
			return fault.Inputf(`%s: \gexec cannot be timed; use it in the set-up, or time a DO block`,
				statement.Place(0))
		}
		if statement.CopyIn && (v.Protocol != Simple || v.Copies > 0) {
			return fault.Inputf("%s: COPY FROM stdin can be timed only with the simple protocol, "+
				"and without copies", statement.Place(0))
		}
	}
	own, err := shared.session.Further(v.Setup)
	if err != nil {
		return err
	}
	v.Shared = shared.statements
	v.SharedDigest = shared.digest
	v.Session = after(shared.session.Part, slices.Concat(own, v.Session))
	if len(own) == len(v.Setup) {
		v.Setup = nil // all of it is in Session now
	} else {
		v.Setup = after(shared.session.Part, v.Setup)
		v.Isolated = true
	}
	return nil
}

// after puts a variant's own statements after those that it shares, which it copies
// only if it must.
func after(shared, own sqlscript.Script) sqlscript.Script {
	return append(slices.Clip(shared), own...)
}
