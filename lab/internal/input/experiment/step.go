package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// Step is a script, or a part of one, that psql runs once to make the data. Variants
// whose set-ups begin alike point to the same steps.
type Step struct {
	sqlscript.Part
	// Archive is set if Part's source is for pg_restore. If it is a directory, it has no Open.
	Archive bool
	// Scale is set on the step that is pgbench --initialize, which has only a name for its Part.
	Scale int
	// Shared is set on a step that all variants have.
	Shared bool
	// SeemsToRead is set if every statement does.
	SeemsToRead bool
	// Uses names the variables that it refers to.
	Uses []string
	// Excerpt is its first statements, for the report.
	Excerpt string
	// Definitions are its statements that may create a function, as they were written.
	Definitions sqlscript.Script
	// Dump names the first file of pg_dump's plain output that it reads, if it reads any.
	Dump string
	// ReadsFile is set if it has a \copy from one.
	ReadsFile bool
	// Locale is that of the database that it creates. Database says which of pg_dumpall's that is,
	// as sqlscript.Piece does. The settings of the others are left out.
	Locale   record.Locale
	Database int
	// IsTimed is set if it has an earlier variant's timed part.
	IsTimed bool

	databases writtenDatabases
	// runs is set if it gives variables their values only by being run.
	runs bool
}

// ofPsql are the variables that psql itself sets, and that mean the same in any database.
var ofPsql = []string{
	"VERSION", "VERSION_NAME", "VERSION_NUM", "SERVER_VERSION_NAME", "SERVER_VERSION_NUM", "USER", "ENCODING",
	"ROW_COUNT", "ERROR", "SQLSTATE", "LAST_ERROR_MESSAGE", "LAST_ERROR_SQLSTATE",
}

// IsPsqlVariable reports whether psql sets that variable itself.
func IsPsqlVariable(name string) bool { return slices.Contains(ofPsql, name) }

// survey reads scripts before any server starts, to refuse what cannot work and to
// find the variables that they use.
type survey struct {
	// given are the variables of --set.
	given sqlscript.Vars
	uses  map[string]bool
	// remarks are on what is not done as psql would do it.
	remarks []string
	// secretVariables and secretValues give the passwords in the scripts.
	secretVariables, secretValues []string
	// outsideWrite is the error for the first statement that plainly writes outside the database.
	outsideWrite error
	mentions     Mentions
}

const longestExcerpt = record.LongestExcerpt

// excerptOf is a piece's lines, if it bears on the work.
func excerptOf(p sqlscript.Piece) string {
	text := p.Text[:min(len(p.Text), longestExcerpt)]
	switch {
	case p.Kind == sqlscript.SQL && p.Ended:
		return text + ";\n"
	case p.Kind == sqlscript.SQL:
		return text + "\n"
	case p.Copy != nil:
		return `\` + p.Copy.With(cmp.Or(p.Copy.Name, "stdin")) + "\n"
	case p.Kind == sqlscript.Command && p.Name != "timing" && p.Name != "echo":
		return strings.TrimSpace(`\`+p.Name+" "+text) + "\n"
	}
	return ""
}

// Excerpt is the beginning of the steps that all variants share, or else of the variant's own.
func (v *Variant) Excerpt(shared bool) string {
	var text strings.Builder
	for _, step := range v.Setup {
		switch {
		case step.Shared != shared || text.Len() >= longestExcerpt:
		case step.Archive:
			text.WriteString(sqlscript.DumpNamed(step.Name))
		case step.Scale > 0:
			fmt.Fprintf(&text, "-- pgbench --initialize --scale %d\n", step.Scale)
		default:
			text.WriteString(step.Excerpt)
		}
	}
	return strings.TrimSpace(text.String())
}

// Beginning is a script's excerpt.
func Beginning(script sqlscript.Script) string {
	text := script.String()
	return strings.ToValidUTF8(text[:min(len(text), longestExcerpt)], "")
}

// step reads part, and returns the variables that are sure at its end.
func (s *survey) step(part sqlscript.Part, shared bool) (*Step, sqlscript.Vars, error) {
	step := &Step{Part: part, Shared: shared, SeemsToRead: true, databases: writtenDatabases{}}
	uses := map[string]bool{}
	var excerpt strings.Builder
	var open *sqlscript.Piece // a transaction's BEGIN
	part.WithoutRows = true
	vars, err := part.Scan(func(p sqlscript.Piece) error {
		for _, name := range p.Variables() {
			uses[name] = true
		}
		step.runs = step.runs || p.Name == "gset" || p.Conditional
		step.SeemsToRead = step.SeemsToRead && p.Name != "gexec" && (!p.Begun() || p.SeemsToRead())
		if p.InDump && step.Dump == "" {
			step.Dump = p.File
			excerpt.WriteString(sqlscript.DumpNamed(p.File))
		} else if !p.InDump && excerpt.Len() < longestExcerpt {
			excerpt.WriteString(excerptOf(p))
		}
		if p.MayDefineFunction() {
			step.Definitions = append(step.Definitions,
				sqlscript.Statement{Text: p.Text, File: p.File, Line: p.Line})
		}
		step.databases.note(p)
		if p.OpensTransaction() && !p.Conditional {
			begin := p
			open = &begin
		} else if p.EndsTransaction() {
			open = nil
		}
		s.noteOutsideWrite(p, false)
		s.mentions.note(p, true)
		step.ReadsFile = step.ReadsFile || p.Copy != nil && !p.Copy.Out && p.Copy.Name != ""
		return s.check(p, shared)
	})
	if err == nil && open != nil {
		err = open.Errorf("the set-up never commits this transaction; add COMMIT")
	}
	if shared {
		maps.DeleteFunc(vars, func(name, _ string) bool { return slices.Contains(sqlscript.Modes, name) })
	}
	step.Uses = slices.Sorted(maps.Keys(uses))
	step.Excerpt = strings.ToValidUTF8(excerpt.String(), "")
	maps.Copy(s.uses, uses)
	return step, vars, err
}

// pieces reads a part that splab sends itself.
func (s *survey) pieces(part sqlscript.Part) ([]sqlscript.Piece, sqlscript.Vars, error) {
	pieces, vars, err := part.Pieces()
	for _, p := range pieces {
		for _, name := range p.Variables() {
			s.uses[name] = true
		}
		s.noteOutsideWrite(p, true)
		s.mentions.note(p, false)
		if err == nil {
			err = s.check(p, false)
		}
	}
	return pieces, vars, err
}

func (s *survey) check(p sqlscript.Piece, shared bool) error {
	s.noteSecrets(p)
	ofRole := p.Begins("alter") && p.DefinesRole()
	switch {
	case p.Kind == sqlscript.Remark:
		s.remarks = append(s.remarks, fmt.Sprintf("%s (%s)", p.Place(), p.Text))
		return nil
	case p.Begins("alter", "system"):
		return p.Errorf("ALTER SYSTEM would reach every variant; use SET, or --setting for the whole server")
	case ofRole && !shared && (p.Has("set") || p.Has("reset")) && !p.Has("in", "database"):
		return p.Errorf("a role's settings belong to the whole server, " +
			"and so would reach every variant; use SET")
	case p.Name != "set" || p.Conditional:
		return nil
	}
	name := strings.Fields(p.Text)[0]
	if _, given := s.given[name]; given && !slices.Contains(p.Variables(), name) {
		return p.Errorf(`this \set would undo --set %s; take it out, or make it a default: `+
			`\if :{?%[1]s} \else \set %s \endif`, name, p.Text)
	}
	return nil
}
