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
	ownership       // needs a role, and the right to act for it
	grant           // needs a role, and may name objects that are not the script's own
	removal         // of what may not be there
	newRole         // which an earlier set-up on this server may have made
	dumpDetail      // which another version or another role may lack, and the data does not need
)

func needOf(p sqlscript.Piece) need {
	removes := p.Begins("drop") || p.InDump && p.Begins("alter") && p.Has("drop")
	grants := p.BeginsAny("grant", "revoke")
	// From 18 on, a dump can have the planner's statistics.
	restoresStatistics := p.Begins("select") && slices.ContainsFunc(p.Words, func(word string) bool {
		return strings.HasPrefix(word, "pg_restore_")
	})
	switch {
	case p.Continued || !p.Ended:
		return required
	case p.Begins("alter") && p.Has("owner", "to"), p.Begins("alter", "default", "privileges"),
		p.InDump && (grants || p.Begins("create", "policy") || p.Begins("create", "user", "mapping") ||
			p.SetsDatabase() && p.DefinesRole()):
		return ownership
	case grants:
		return grant
	case p.InDump && (p.IsOfServer() || p.BeginsAny("set", "comment", "security") || restoresStatistics ||
		p.Begins("create", "schema")):
		return dumpDetail
	case p.Begins("create") && p.DefinesRole():
		return newRole
	case removes:
		return removal
	}
	return required
}

// allows gives the kind of omission that an error makes, or "" if it must end the set-up.
func (n need) allows(state wire.State) omission {
	switch {
	case (n == ownership || n == grant) && (state == wire.UndefinedObject || state.IsDeniedGrant()),
		n == ownership && state == wire.NoPrivilege:
		return noRole
	case n == removal && state.IsMissing(), n == newRole && state.IsDuplicate(), n == dumpDetail:
		return failedAlone
	}
	return ""
}

var databaseSetting = regexp.MustCompile(
	`(?is)^(alter\s+(?:(?:role|user)\s+\S+\s+in\s+)?database\s+)(?::?"(?:[^"]|"")+"|\S+)(\s+(?:re)?set\s)`)

// adapted gives a statement as it is to run in the job's database, in place of the one that it was
// written for. It reports false for a statement that has no place there. This protects nothing: the
// server decides what a script may do.
func (j Job) adapted(p sqlscript.Piece) (string, bool) {
	switch {
	case p.Continued:
	case p.SetsDatabase() && databaseSetting.MatchString(p.Text):
		return databaseSetting.ReplaceAllString(p.Text, "${1}"+j.Database+"${2}"),
			p.Database == 0 || p.Database == j.Step.Database
	case p.IsOfDatabase(), p.InDump && p.Defines("tablespace"), disablesSuperuser(p):
		return "", false
	}
	return p.Text, true
}

// disablesSuperuser finds the statements of pg_dumpall's about the role that splab connects as. On a
// hosted server, that role is no superuser.
func disablesSuperuser(p sqlscript.Piece) bool {
	return p.InDump && p.DefinesRole() && slices.Contains(p.Words[2:], wire.Superuser) && !p.Has("set")
}

// isRedundant reports whether a dump's statement only makes the database or the superuser that the
// rest of it needs. Those are there already, so nothing is lost without it.
func isRedundant(p sqlscript.Piece) bool {
	return disablesSuperuser(p) || p.InDump && p.Defines("database") && !p.SetsDatabase()
}

func (f *feed) statement(p sqlscript.Piece) error {
	text, runs := f.adapted(p)
	if !runs && !isRedundant(p) {
		f.say(otherDatabase,
			fmt.Sprintf("%s (%s)", p.Place(), strings.ToUpper(strings.Join(p.Words[:2], " "))))
	}
	f.left.noteCustom(sqlscript.Statement{Text: text, Words: p.Words})
	switch {
	case !runs, !p.Continued && f.isDone(p.Words):
		text = "select"
	case text == p.Text && p.Ended && !p.Continued && f.isDelegated(p.Words):
		f.command("set splab_statement %s", p.AsArguments())
		text = "select " + f.Server.Delegate() + "(:'splab_statement')"
	case p.Ended && !p.Continued && p.SetsDatabase() && p.Variables() == nil:
		text = f.Delegated(text)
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
	noRole        omission = "Owners and grants were left out where the role is missing, or is not splab's"
	failedAlone   omission = "The set-up went on after these errors, as psql does"
	scratchFile   omission = `\copy wrote to a scratch file, not to the one that it names`
)

var fixes = map[omission]string{
	noRole: "if they matter, create the roles in an earlier --setup",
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
