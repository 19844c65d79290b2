package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/present/lesson"
	"splab/lab/internal/server"
	"splab/lab/lessons"
)

// Lesson describes one lesson of the course.
type Lesson struct {
	Number               int
	Name, Title, Summary string
}

// Lessons lists the course in order.
func Lessons() ([]Lesson, error) {
	all, err := lesson.All(lessons.Files)
	var list []Lesson
	for _, l := range all {
		list = append(list, Lesson{l.Number, l.Name, l.Title, l.Summary})
	}
	return list, err
}

// LessonFormats lists the formats that Learn takes.
func LessonFormats() []string { return slices.Clone(lesson.Formats) }

// LearnOptions are those of `splab learn`. The zero value writes plain text,
// asks nothing, and takes the first server that works.
type LearnOptions struct {
	Server  string        // --pg
	Set     []string      // --set, with one value for each parameter
	Time    time.Duration // --time; zero for the lesson's own
	Profile string        // --profile; empty for "auto"
	Out     string        // --out
	Format  string        // --format; empty for "text"

	// Answers, if set, is read for the reader's predictions and to turn the page.
	Answers       io.Reader
	Color         bool
	Width, Height int // of the terminal, in characters; zero for none
	// Progress is as in Options. A zero Progress says that the lesson's text goes on.
	Progress func(Progress)
}

// Learn teaches a lesson, given by its number, its name or the path of a Markdown
// file. It saves the lesson's run as Compare does, and leaves nothing running.
func Learn(ctx context.Context, w io.Writer, which string, opts LearnOptions) error {
	l, err := lesson.Find(lessons.Files, which)
	if err != nil {
		return err
	}
	options := Options{Set: opts.Set, Time: opts.Time, Profile: opts.Profile, Out: opts.Out, Progress: opts.Progress}
	if opts.Server != "" {
		options.Servers = []string{opts.Server}
	}
	plan, err := experiment.FromTOML(l.ExperimentFile, l.Experiment, nil, options.choices())
	if err != nil {
		return err
	}
	if len(plan.Swept) > 0 {
		return fault.Inputf("a lesson takes one value of %s; for a sweep, give its experiment to `splab compare`", plan.Swept[0])
	}
	room, err := newClassroom(plan, options)
	if err != nil {
		return err
	}
	presence, err := cache.AnnounceIdle() // for the server that waits for the lesson's queries
	if err != nil {
		return err
	}
	defer presence.Leave()
	err = l.Teach(ctx, w, room, lesson.Options{
		Format: cmp.Or(opts.Format, "text"), Answers: opts.Answers, Color: opts.Color, Width: opts.Width, Height: opts.Height})
	if room.conn != nil {
		room.conn.Close()
	}
	return errors.Join(err, room.scratch.closeServers())
}

// classroom is a lesson's bench. Its queries get a server of their own, made
// from the same installation, so that nothing they do can affect the timings.
type classroom struct {
	timed   *comparison
	scratch *comparison  // only ever starts its server
	conn    *server.Conn // nil until the first query
}

func newClassroom(plan *experiment.Plan, opts Options) (*classroom, error) {
	timed, err := newComparison(plan, opts)
	if err != nil {
		return nil, err
	}
	if len(timed.specs) > 0 && timed.specs[0].Kind == server.URL {
		return nil, fault.Inputf("a lesson needs splab's extension and profiler, so it cannot use a running server; " +
			"give --pg local, conda:18 or docker:18")
	}
	scratch, err := newComparison(plan, opts)
	return &classroom{timed: timed, scratch: scratch}, err
}

func (c *classroom) Measure(ctx context.Context) (*lesson.Measured, error) {
	defer c.timed.progress(Progress{})
	c.timed.specs = c.scratch.specs // in case a query has chosen the server
	// The run's command must repeat it, and only the saved copy of the file has a path.
	c.timed.lastly = func(context.Context) error {
		c.timed.opts.Experiment = []string{filepath.Join(c.timed.run.dir, "experiment.toml")}
		c.timed.run.record.Command = c.timed.opts.command(c.timed.specs)
		return nil
	}
	run, err := c.timed.execute(ctx)
	if err != nil {
		return nil, err
	}
	c.scratch.specs = c.timed.specs

	measured := &lesson.Measured{Run: run.record, Profiles: map[string]*profile.Profile{},
		Experiment: c.timed.opts.Experiment[0], Server: c.timed.specs[0].Text}
	for _, result := range run.record.Results {
		if result.Profile != "" {
			if measured.Profiles[result.Name], err = run.profile(result.Name); err != nil {
				return nil, err
			}
		}
	}
	return measured, nil
}

func (c *classroom) Query(ctx context.Context, sql string) (columns []string, rows [][]string, err error) {
	if c.conn == nil {
		if c.conn, err = c.connect(ctx); err != nil {
			return nil, nil, err
		}
	}
	return c.conn.Table(ctx, sql)
}

func (c *classroom) connect(ctx context.Context) (*server.Conn, error) {
	defer c.scratch.progress(Progress{})
	if err := c.scratch.startServers(ctx); err != nil {
		return nil, err
	}
	srv := c.scratch.servers[0]
	if err := srv.Extension(server.SPITest); err != nil {
		return nil, c.scratch.withBuildFailures(fmt.Errorf("this lesson needs splab's extension: %w", err))
	}
	database, err := srv.CreateDatabase(ctx, "")
	if err != nil {
		return nil, err
	}
	return srv.Connect(ctx, database)
}
