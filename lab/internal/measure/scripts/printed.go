package scripts

import (
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/wire"
)

// psql tells splab what it has done by printing it, between two keys.

// The kinds of thing that psql prints for splab, besides each omission.
const (
	aVariable = "variable"
	aLibrary  = "library"
	theState  = "state"
	theList   = "variables"
)

// ownDatabase is a variable that would name another database by the time it is used.
const ownDatabase = "DBNAME"

// print has psql print a kind, a name and a value. The last two are in psql's syntax.
func (f *feed) print(kind, name, value string) {
	f.command("echo %s%s",
		f.key+strings.Join([]string{sqlscript.Quote(kind), name, value}, f.key), `\\ \echo `+f.key)
}

// say notes an omission, if psql gets as far as this.
func (f *feed) say(kind omission, instance string) {
	f.print(string(kind), sqlscript.Quote(instance), "")
}

// ending asks for the variables and the state of the session.
func (f *feed) ending() {
	f.places.mark(sqlscript.Piece{File: "after " + f.Step.Name + ", in splab's own query", Line: 1}, required)
	for _, name := range slices.Concat(f.Wanted, sqlscript.Modes) {
		if name != ownDatabase {
			f.command("if :{?%s}", name)
			f.print(aVariable, sqlscript.Quote(name), ":"+name)
			f.command("endif")
		}
	}
	if f.Step.Shared {
		f.command(`echo %s%s%[1]s%[1]s \set \echo %[1]s`, f.key, theList)
	}
	f.command(`set AUTOCOMMIT on \set ON_ERROR_STOP on \r`)
	f.write("select pg_catalog.pg_my_temp_schema() <> 0 as splab_temporary\n")
	f.command(`gset \if :splab_temporary`)
	f.write(digestTemporary + ";\n")
	f.command("endif")
	f.write(wire.Unhindered + ` \; ` + stateSQL(f.left.Custom, nil) + "\n")
	f.command("gset")
	f.print(theState, "", ":splab_state")
}

// read takes what psql printed.
func (f *feed) read(stdout string) (Left, error) {
	vars := sqlscript.Vars{}
	err := fmt.Errorf("%s: psql ended before the script did", f.Step.Name)
	const fields = 4 // with what comes before the first key
	for record := range slices.Chunk(strings.Split(stdout, f.key), fields) {
		if len(record) < fields {
			break
		}
		name := record[2]
		value := strings.TrimSuffix(record[3], "\n")
		switch kind := record[1]; kind {
		case aVariable:
			vars[name] = value
		case aLibrary:
			library := strings.Trim(strings.TrimSpace(value), "'")
			f.left.Loads = append(slices.Clip(f.left.Loads), Own("load "+wire.Literal(library)))
		case theList:
			f.noteUnwanted(value)
		case theState:
			f.left.State, err = parseState(value)
		default:
			f.leftOut.add(omission(kind), name)
		}
	}
	f.left.Vars = f.changed(vars)
	return f.left, err
}
