package scripts

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// A script was written for a database of its own, on a server that has its roles, and for
// a psql that goes on after an error. This file has what is done about that. All else in a
// set-up must work, as a table that failed to load would still give confident timings.

// need says which errors a statement may have.
type need uint8

const (
	required   need = iota
	ownership       // needs a role
	removal         // of what may not be there
	newRole         // which an earlier set-up on this server may have made
	dumpDetail      // which another version or another role may lack, and the data does not need
)

func needOf(p sqlscript.Piece) need {
	removes := p.Begins("drop") || p.InDump && p.Begins("alter") && p.Has("drop")
	switch {
	case p.Continued || !p.Ended:
		return required
	case p.BeginsAny("grant", "revoke"), p.Begins("alter") && p.Has("owner", "to"),
		p.Begins("alter", "default", "privileges"),
		p.InDump && (p.Begins("create", "policy") || p.Begins("create", "user", "mapping") ||
			p.Begins("alter", "role") && p.Has("in", "database")):
		return ownership
	case p.Begins("create", "role"), p.Begins("create", "user") && !p.Has("mapping"):
		return newRole
	case removes:
		return removal
	case p.InDump && (p.BeginsAny("set", "comment", "security") || p.Begins("create", "schema")):
		return dumpDetail
	}
	return required
}

// allows gives the kind of omission that an error makes, or "" if it must end the set-up.
func (n need) allows(state wire.State) omission {
	switch {
	case n == ownership && (state == wire.UndefinedObject || state == wire.NoPrivilege):
		return noRole
	case n == removal && state.IsMissing(), n == newRole && state.IsDuplicate(), n == dumpDetail:
		return failedAlone
	}
	return ""
}

var (
	databaseSetting = regexp.MustCompile(
		`(?is)^(alter\s+(?:(?:role|user)\s+\S+\s+in\s+)?database\s+)` +
			`(?::?"(?:[^"]|"")+"|\S+)(\s+(?:re)?set\s)`)
	// ofDatabase are the statements about a database as a whole, by their second word.
	ofDatabase = []string{"database", "subscription"}
)

// confined gives a statement's text, so that it reaches no other database than that one.
// It reports false for a statement that must be left out.
func confined(p sqlscript.Piece, database string) (string, bool) {
	aboutDatabase := len(p.Words) > 1 && p.BeginsAny("create", "alter", "drop") &&
		slices.Contains(ofDatabase, p.Words[1]) ||
		p.BeginsAny("grant", "revoke", "comment", "security") && p.Has("on", "database")
	switch {
	case p.Continued:
	case p.Begins("alter") && databaseSetting.MatchString(p.Text) && !p.Has("set", "tablespace"):
		return databaseSetting.ReplaceAllString(p.Text, "${1}"+database+"${2}"), true
	case aboutDatabase:
		return "select", false
	}
	return p.Text, true
}

func (f *feed) statement(p sqlscript.Piece) error {
	text, runs := confined(p, f.Database)
	if !runs {
		f.say(otherDatabase,
			fmt.Sprintf("%s (%s)", p.Place(), strings.ToUpper(strings.Join(p.Words[:2], " "))))
	} else if !p.Continued && f.isDone(p.Words) {
		text = "select"
	}
	statement := sqlscript.Statement{Text: text, File: p.File, Line: p.Line, Words: p.Words}
	f.left.noteCustom(statement)
	f.last = statement
	// A dump only defines its routines, whatever they would do.
	if !p.InDump || !p.Has("function") && !p.Has("procedure") {
		if err := f.Admit(sqlscript.Script{statement}); err != nil {
			return err
		}
	}
	needs := needOf(p)
	if needs != required {
		f.command(`set splab_stop :ON_ERROR_STOP \set splab_undo :ON_ERROR_ROLLBACK ` +
			`\set ON_ERROR_STOP off \set ON_ERROR_ROLLBACK on`)
	}
	f.places.mark(p, needs)
	f.write(text)
	if p.Ended {
		f.write(";")
	}
	f.write("\n")
	if p.Begins("load") && p.Ended && !p.Continued { // which no view lists
		f.print(aLibrary, "", strings.TrimSpace(strings.ReplaceAll(text[len("load"):], "\n", " ")))
	}
	if needs != required {
		f.command(`set ON_ERROR_STOP :splab_stop \set ON_ERROR_ROLLBACK :splab_undo`)
	}
	return nil
}

// omission is a kind of thing that a set-up does not do. It begins a sentence.
type omission string

const (
	otherDatabase omission = "The set-up runs in a database of splab's own, so these were left out"
	noRole        omission = "Owners and grants were left out where this server does not have the role"
	failedAlone   omission = "The set-up went on after these errors, as psql does"
	scratchFile   omission = `\copy wrote to a scratch file, not to the one that it names`
)

var fixes = map[omission]string{
	otherDatabase: "a private cluster has the C locale, so give COLLATE where the order of text matters",
	noRole:        "if they matter, create the roles in an earlier --setup",
}

// leftOut gathers omissions.
type leftOut struct {
	kinds     []omission
	instances map[omission][]string
}

func (l *leftOut) add(kind omission, instance string) {
	if l.instances == nil {
		l.instances = map[omission][]string{}
	}
	if l.instances[kind] == nil {
		l.kinds = append(l.kinds, kind)
	}
	l.instances[kind] = append(l.instances[kind], instance)
}

func (l *leftOut) diagnostics() []record.Diagnostic {
	var diagnostics []record.Diagnostic
	for _, kind := range l.kinds {
		text := string(kind) + ": " + record.Some(l.instances[kind], "; ")
		if fixes[kind] == "" {
			text += "."
		}
		diagnostics = append(diagnostics, record.Diagnostic{
			Code: record.LeftOut, Text: text, Fix: fixes[kind],
		})
	}
	return diagnostics
}
