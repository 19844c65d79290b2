package scripts

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
)

// feed writes psql's input: the step's pieces, each on lines of its own, between some of splab's.
type feed struct {
	Job
	ctx context.Context // which lives as long as psql
	out *bufio.Writer
	// key surrounds what psql prints for splab. It is also that of \restrict, if restricts
	// is set: psql then runs no command but those that were seen here, whatever a variable holds.
	key       string
	restricts bool

	places  places
	left    Left
	leftOut leftOut
	// copied has where \copy has put each file that it was to write.
	copied map[string]string
}

var errPsqlGone = errors.New("psql has gone")

func newFeed(ctx context.Context, j Job, stdin io.Writer) *feed {
	return &feed{
		Job:       j,
		ctx:       ctx,
		out:       bufio.NewWriterSize(stdin, 64<<10),
		key:       rand.Text(),
		restricts: j.canRestrict(ctx),
		left:      j.Before,
		copied:    map[string]string{},
	}
}

// write takes whole lines. The writer keeps an error for Flush.
func (f *feed) write(lines string) {
	_, _ = f.out.WriteString(lines)
	f.places.written += strings.Count(lines, "\n")
}

// command takes psql's commands, less the first backslash.
func (f *feed) command(format string, args ...any) {
	if f.restricts {
		f.write(`\unrestrict ` + f.key + "\n")
	}
	f.write(`\` + fmt.Sprintf(format, args...) + "\n")
	f.restrict()
}

func (f *feed) restrict() {
	if f.restricts {
		f.write(`\restrict ` + f.key + "\n")
	}
}

func (f *feed) script(script sqlscript.Script) {
	for _, statement := range script {
		f.write(forPsql(statement))
		if statement.Gexec {
			f.command("gexec")
		}
	}
}

// forPsql is a statement as lines of a script, less any \gexec that is to end it.
func forPsql(statement sqlscript.Statement) string {
	switch {
	case statement.CopyIn:
		return statement.Text + ";\n" + wholeLines(statement.Data) + "\\.\n"
	case statement.Gexec:
		return statement.Text + "\n"
	}
	return statement.Text + ";\n"
}

func wholeLines(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func (f *feed) all() error {
	f.places.mark(sqlscript.Piece{File: f.Step.Name, Line: max(1, f.Step.Line)}, required)
	f.restrict()
	f.script(slices.Concat(f.opening(), f.Before.Session()))
	for _, name := range slices.Sorted(maps.Keys(f.Vars)) {
		if !experiment.IsPsqlVariable(name) {
			f.command("set %s %s", sqlscript.Quote(name), sqlscript.Quote(f.Vars[name]))
		}
	}
	_, err := f.part(f.ctx).Scan(func(p sqlscript.Piece) error {
		if err := f.piece(p); err != nil {
			return err
		}
		if _, err := f.out.Write(nil); err != nil {
			return errPsqlGone
		}
		return nil
	})
	if err == nil {
		f.ending()
		_ = f.out.Flush() // fails only if psql has gone
	}
	return err
}

func (f *feed) piece(p sqlscript.Piece) error {
	switch {
	case p.Kind == sqlscript.SQL:
		return f.statement(p)
	case p.Kind == sqlscript.Rows:
		f.write(p.Text)
		if p.Ended {
			f.write("\\.\n")
		}
		return nil
	case p.Kind == sqlscript.Remark, p.Name == "timing", p.Name == "echo":
		return nil
	case !strings.HasPrefix(p.Name, "g"): // whose errors are its statement's
		f.places.mark(p, required)
	}
	switch p.Name {
	case "q":
		f.ending()
		f.command("q")
	case "c":
		return f.connect(p)
	case "copy":
		return f.copy(p)
	default:
		f.command("%s %s", p.Name, p.Text)
	}
	return nil
}

// connect begins a new session, as psql would, but in the same database.
func (f *feed) connect(p sqlscript.Piece) error {
	args := slices.DeleteFunc(strings.Fields(p.Text), func(arg string) bool {
		return strings.HasPrefix(arg, "-reuse-previous")
	})
	if len(args) > 1 && args[1] != "-" && !strings.ContainsAny(args[0], `"'`) {
		return p.Errorf(`splab stays on its own connection; in place of \c with a user, write SET ROLE`)
	}
	if len(args) > 0 && args[0] != "-" && !p.InDump && p.Database == 0 {
		f.say(otherDatabase, p.Place()+` (\connect)`)
	}
	f.command("connect")
	f.script(f.opening())
	return nil
}

func (f *feed) copy(p sqlscript.Piece) error {
	c := p.Copy
	file := f.copied[c.Name]
	var err error
	switch {
	case c.Name == "" && c.Out:
		f.command("%s", c.With("stdout"))
		return nil
	case c.Name == "":
		// The rows must come on the very next line.
		f.script(sqlscript.Script{{Text: c.With("stdin")}})
		return nil
	case c.Out && f.Server.Host() == nil:
		return p.Errorf(`splab writes none of your files; with a running server, leave out \copy to a file`)
	case c.Out:
		file = path.Join(f.Server.Host().Dir(), fmt.Sprint("copy-", f.key, f.places.written))
		f.copied[c.Name] = file
		f.say(scratchFile, p.Place())
	case file != "":
	case c.Path != "":
		file, err = f.Server.Lend(f.ctx, c.Path)
	case p.Conditional:
		file = c.Name // for psql to miss, if the branch is taken
	default:
		return p.Errorf("cannot read %s: no such file, here or beside the script", c.Name)
	}
	if err != nil {
		return p.Errorf("cannot read %s: %v", c.Name, err)
	}
	if strings.Contains(file, "\n") {
		return p.Errorf("psql cannot read a file whose path has a line break")
	}
	f.command("%s", c.WithFile(file))
	return nil
}
