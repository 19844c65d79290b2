package experiment

import (
	"slices"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
)

// sharedSetup is a set-up and what follows from it. That is worked out once,
// since a dump may have millions of statements and many cases may use it.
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
				return fault.Inputf("%s: ALTER SYSTEM would reach every variant; use SET, or --setting for the whole server", statement.Place(0))
			}
		}
	}
	return nil
}

// finish works out what follows from a case's scripts: what each connection
// must repeat, and whether the case needs a database of its own.
func (c *Case) finish(shared *sharedSetup) error {
	if err := checkSetup(c.Setup); err != nil {
		return err
	}
	if err := refuseAlterSystem(c.Session, c.Reset, c.SQL, c.Check, c.After); err != nil {
		return err
	}
	for _, statement := range c.SQL {
		if statement.Gexec {
			return fault.Inputf(`%s: \gexec cannot be timed; use it in the set-up, or time a DO block`, statement.Place(0))
		}
		if statement.CopyIn && (c.Protocol != Simple || c.Copies > 0) {
			return fault.Inputf("%s: COPY FROM stdin can be timed only with the simple protocol, and without copies", statement.Place(0))
		}
	}
	own, err := shared.session.Further(c.Setup)
	if err != nil {
		return err
	}
	c.Shared = shared.statements
	c.SharedDigest = shared.digest
	c.Session = after(shared.session.Part, slices.Concat(own, c.Session))
	if len(own) == len(c.Setup) {
		c.Setup = nil // all of it is in Session now
	} else {
		c.Setup = after(shared.session.Part, c.Setup)
		c.Isolated = true
	}
	return nil
}

// after puts a case's own statements after those that it shares, which it copies
// only if it must.
func after(shared, own sqlscript.Script) sqlscript.Script {
	return append(slices.Clip(shared), own...)
}
