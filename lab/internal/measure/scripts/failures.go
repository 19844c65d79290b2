package scripts

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// places leads from the lines of psql's input back to the user's files.
type places struct {
	written int // lines
	marks   []mark
}

// mark is small, as a dump may have millions of statements.
type mark struct {
	file        *string
	input, line int32 // where the statement begins, for psql and in its file
	need        need
	// oneLiners is set if each line from here to the next mark is a whole statement.
	oneLiners bool
	copyIn    bool
}

// mark is for a piece that is about to be written.
func (ps *places) mark(p sqlscript.Piece, n need) {
	m := mark{input: int32(ps.written + 1), line: int32(p.Line), need: n, copyIn: p.CopyIn}
	m.oneLiners = p.Ended && n == required && !p.CopyIn && !strings.Contains(p.Text, "\n")
	if len(ps.marks) > 0 {
		last := ps.marks[len(ps.marks)-1]
		if *last.file == p.File {
			m.file = last.file
		}
		if m.file != nil && last.oneLiners && m.oneLiners && m.input-last.input == m.line-last.line {
			return
		}
	}
	if m.file == nil {
		m.file = new(p.File)
	}
	ps.marks = append(ps.marks, m)
}

var copyLine = regexp.MustCompile(`^COPY [^,]+, line (\d+)`)

// find returns the place of a failure, and its statement's need.
func (ps *places) find(f failure) (string, need) {
	after := sort.Search(len(ps.marks), func(i int) bool { return int(ps.marks[i].input) > f.input })
	m := ps.marks[max(0, after-1)]
	line := int(m.line) + max(0, f.line-1)
	if m.oneLiners {
		line = int(m.line) + f.input - int(m.input)
	}
	if row := copyLine.FindStringSubmatch(f.Where); row != nil && m.copyIn {
		n, _ := strconv.Atoi(row[1])
		line += n
	}
	return fmt.Sprintf("%s:%d", *m.file, line), m.need
}

// failure is an error that psql printed. Its own have no Code.
type failure struct {
	pgconn.PgError
	input int // the line of psql's input on which the statement ended
	// line is that of the statement which the server points to, and from is its text from there on.
	line int
	from string
}

var (
	heading     = regexp.MustCompile(`^psql:(?:<stdin>:(\d+):| error:| fatal:) (.*)`)
	fromServer  = regexp.MustCompile(`^(\S+):  ([0-9A-Z]{5}): (.*)`)
	field       = regexp.MustCompile(`^(?:LINE (\d+): |([A-Z][A-Z ]+):  )(.*)`)
	unsetAtMark = regexp.MustCompile(`^:['"]?([\w\pL]+)`)
)

// readFailures reads psql's standard error to its end, and passes over notices and most warnings.
func readFailures(stderr io.Reader) []failure {
	const most = 100_000
	var failures []failure
	var p failureParser
	lines := bufio.NewReader(stderr)
	for {
		line, err := lines.ReadString('\n')
		line = strings.TrimSuffix(line, "\n")
		if begins := heading.FindStringSubmatch(line); begins != nil || err != nil {
			if p.isError && len(failures) < most {
				failures = append(failures, p.failure)
			} else if p.isError {
				failures[most-1] = p.failure // the last is the one that ended psql
			}
			p = failureParser{}
			if begins != nil {
				p.begin(begins[1], begins[2])
			}
		} else {
			p.more(line)
		}
		if err != nil {
			return failures
		}
	}
}

type failureParser struct {
	failure
	isError bool
	field   *string // which a further line belongs to
	shown   string  // the statement's line, until the caret under it comes
}

func (p *failureParser) begin(input, text string) {
	p.input, _ = strconv.Atoi(input)
	p.field = &p.Message
	m := fromServer.FindStringSubmatch(text)
	if m == nil {
		p.Message = strings.TrimPrefix(text, "error: ")
		p.isError = !strings.HasPrefix(text, "warning: ")
		return
	}
	p.Severity = m[1]
	p.SeverityUnlocalized = m[1]
	p.Code = m[2]
	p.Message = m[3]
	state := wire.State(p.Code)
	p.isError = state.IsDeniedGrant() || !state.InClass("00", "01") &&
		p.Severity != "NOTICE" && p.Severity != "WARNING" && p.Severity != "INFO"
}

func (p *failureParser) more(line string) {
	m := field.FindStringSubmatch(line)
	switch {
	case !p.isError:
	case p.shown != "":
		shown := []rune(p.shown)
		p.from = string(shown[min(max(0, strings.Index(line, "^")), len(shown)):])
		p.shown = ""
	case m == nil && p.field != nil:
		*p.field += "\n" + line
	case m == nil:
	case m[1] != "":
		p.line, _ = strconv.Atoi(m[1])
		p.shown = line
	default:
		p.field = map[string]*string{
			"DETAIL": &p.Detail, "HINT": &p.Hint, "CONTEXT": &p.Where, "CONSTRAINT NAME": &p.ConstraintName,
		}[m[2]]
		if m[2] == "LOCATION" {
			p.Routine, _, _ = strings.Cut(m[3], ",")
		}
		if m[2] == "QUERY" {
			p.line = 0 // which was of that query, not of the script's statement
		}
		if p.field != nil {
			*p.field = m[3]
		}
	}
}

// judge returns the error that ended the set-up, and notes those that did not. exit is
// psql's, and stopped is why splab stopped it, if it did.
func (f *feed) judge(failures []failure, exit, stopped error) error {
	const lostConnection = 2
	exited, _ := errors.AsType[*exec.ExitError](exit)
	lost := exited != nil && exited.ExitCode() == lostConnection
	for i, failed := range failures {
		place, needs := f.places.find(failed)
		state := wire.State(failed.Code)
		reported := &wire.SQLError{PgError: &failed.PgError}
		kind := needs.allows(state)
		refused := f.isDenial(state) || cluster.IsOutsideWrite(reported)
		ended := exit != nil && stopped == nil && i == len(failures)-1
		switch {
		case failed.Code == "" && lost:
			return fmt.Errorf("%s: %w", place,
				cluster.WithLog(f.Server, fmt.Errorf("%w: %s", wire.ErrLost, failed.Message)))
		case failed.Code == "":
			return fault.Inputf("%s: %s", place, withPsqlAdvice(failed.Message))
		case state.IsDeniedGrant() && !refused: // which psql would only show
		// A required statement is gone past if the script has turned ON_ERROR_STOP off.
		case !lost && (kind != "" || needs == required && !ended && !refused):
			f.leftOut.add(cmp.Or(kind, failedAlone), fmt.Sprintf("%s (%s)", place, reported.WithoutData()))
		default:
			var unset []string
			if m := unsetAtMark.FindStringSubmatch(failed.from); m != nil {
				unset = m[1:]
			}
			return fmt.Errorf("%s: %w", place, f.withAdvice(reported, unset))
		}
	}
	if stopped == nil && exit != nil {
		return fmt.Errorf("%s: psql failed: %w", f.Step.Name, exit)
	}
	return stopped
}

// withPsqlAdvice may go by words, as psql runs in the C locale.
func withPsqlAdvice(message string) string {
	switch {
	case strings.Contains(message, "backslash commands are restricted"):
		return "a variable holds a psql command; write that in the script itself"
	case strings.Contains(message, `unrecognized value ":`):
		return message + "; that variable is not set, so give it with --set NAME=VALUE"
	}
	return message
}
