package lesson

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"text/template"

	"github.com/google/pprof/profile"

	"splab/lab/internal/fault"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// Bench is where a lesson's measurements and queries come from.
type Bench interface {
	// Measure runs the lesson's experiment.
	Measure(ctx context.Context) (*Measured, error)
	// Query runs SQL, always in the same session of an otherwise empty database,
	// and returns its last result. columns is nil if no statement returns rows.
	Query(ctx context.Context, sql string) (columns []string, rows [][]string, err error)
}

// Measured is a finished run of one server without a sweep.
type Measured struct {
	Run *record.Run
	// Profiles are by result name. A result that was not profiled is absent.
	Profiles map[string]*profile.Profile
	// Experiment is the path of the saved experiment file, and Server what
	// --pg takes to choose the same server.
	Experiment, Server string
}

// Options say how a lesson is shown.
type Options struct {
	Format string // one of Formats
	// Answers is where the reader's predictions come from. When it is nil, or the
	// format is not text, nothing is waited for.
	Answers io.Reader
	Color   bool
	// Width and Height are the terminal's, in characters; 0 when there is none.
	Width, Height int
}

// session is one reader's way through one lesson.
type session struct {
	ctx    context.Context // templates have no way to pass one to an action
	lesson *Lesson
	bench  Bench
	screen screen

	pending  strings.Builder // Markdown that is not yet shown
	embedded []doc.Block     // what its placeholders stand for
	question question
	measured *Measured
	// toldOfStripping keeps the note on nameless functions to one a lesson.
	toldOfStripping bool
	// failure is an error of the bench or the screen, as opposed to a mistake in the lesson.
	failure error
}

// Teach runs the lesson and writes it to w. Text is written as it goes, and a
// handout only once it is whole.
func (l *Lesson) Teach(ctx context.Context, w io.Writer, bench Bench, opts Options) error {
	if err := checkFormat(opts.Format); err != nil {
		return err
	}
	s := &session{ctx: ctx, lesson: l, bench: bench, screen: screen{w: w, Options: opts}}
	if opts.Answers != nil && opts.Format == formatText {
		s.screen.answers = bufio.NewReader(opts.Answers)
	}
	text, err := l.text.Clone()
	if err != nil {
		return err
	}
	if err := text.Funcs(s.actions()).Execute(&s.pending, nil); s.failure != nil {
		return s.failure
	} else if err != nil {
		return fault.Inputf("%s", strings.TrimPrefix(err.Error(), "template: "))
	}
	s.pending.WriteString(s.warnings())
	if opts.Format == formatText {
		return s.flush()
	}
	return writeHandout(w, opts.Format, sections(s.pending.String(), s.embedded))
}

func (s *session) actions() template.FuncMap {
	return template.FuncMap{
		"code": s.code, "ask": s.ask, "reveal": s.reveal, "measure": s.measure, "try": s.try,
		// SQL
		"psql": s.psql, "refused": s.refused, "table": s.table, "value": s.value,
		// Times
		"ladder": s.ladder, "versus": s.versus, "slower": s.slower, "far": s.far, "fastest": s.fastest,
		"usually": s.usually, "unusual": unusual, "fit": s.fit, "major": s.major, "finding": s.finding,
		// Profiles
		"costs": s.costs, "costlier": s.costlier, "gap": s.gap, "callers": s.callers,
		"inside": s.inside, "path": s.path, "lines": s.lines,
		// Counts
		"count": s.count,
	}
}

// flush shows the text so far, before something that takes time.
func (s *session) flush() error {
	if s.screen.Format != formatText {
		return nil
	}
	defer s.pending.Reset()
	return s.fail(s.screen.show(s.ctx, sections(s.pending.String(), s.embedded)))
}

func (s *session) fail(err error) error {
	if err != nil {
		s.failure = err
	}
	return err
}

func (s *session) measure() (string, error) {
	if s.measured != nil {
		return "", errors.New("a lesson measures once")
	}
	err := s.flush()
	if err == nil {
		s.measured, err = s.bench.Measure(s.ctx)
	}
	return "", s.fail(err)
}

// run returns what was measured.
func (s *session) run() (*record.Run, error) {
	if s.measured == nil {
		return nil, errors.New("there are no results before {{measure}}")
	}
	return s.measured.Run, nil
}

// result returns a variant's result, which has a time.
func (s *session) result(variant string) (*record.Result, error) {
	run, err := s.run()
	if err != nil {
		return nil, err
	}
	if result := run.Result(variant); result != nil && result.NsPerUnit != nil {
		return result, nil
	}
	for _, skipped := range run.Skipped {
		if skipped.Variant == variant {
			return nil, s.fail(errors.New("this lesson needs " + variant + ", which the server cannot run: " +
				skipped.Reason))
		}
	}
	return nil, errors.New("the experiment timed no variant " + variant)
}

func (s *session) major() (int, error) {
	run, err := s.run()
	if err != nil {
		return 0, err
	}
	return run.Servers[0].Major(), nil
}
