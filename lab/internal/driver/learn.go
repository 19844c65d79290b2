package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/google/pprof/profile"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/present/lesson"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
	"splab/lab/lessons"
)

// Learn teaches a lesson. opts name no experiment, as the lesson has its own.
func Learn(ctx context.Context, w io.Writer, which string, opts Options, shown lesson.Options) error {
	l, err := lesson.Find(lessons.Files, which)
	if err != nil {
		return err
	}
	plan, err := experiment.FromTOML(l.ExperimentFile, l.Experiment, nil, opts.Options)
	if err != nil {
		return err
	}
	if len(plan.Swept) > 0 {
		return fault.Inputf("a lesson takes one value of %s; for a sweep, "+
			"give its experiment to `splab compare`",
			plan.Swept[0])
	}
	builds, leave, err := pinBuilds(ctx, plan, &opts)
	if err != nil {
		return err
	}
	defer leave()
	if len(builds) > 0 && builds[0].Kind == record.URL {
		return fault.Inputf("a lesson needs splab's extension and profiler, " +
			"so it cannot use a running server; give --pg local, conda:18 or docker:18")
	}
	opts.wholeProfiles = true // A lesson also looks at small costs.
	bench := &lessonBench{plan: plan, opts: opts, builds: builds}
	err = l.Teach(ctx, w, bench, shown)
	return errors.Join(err, bench.close())
}

// lessonBench is a lesson.Bench. Its queries get a server of their own, made from the
// same build, so that nothing they do can affect the timings.
type lessonBench struct {
	plan *experiment.Plan
	opts Options
	// builds is empty until the first server has been chosen, if the options name none.
	builds []*build.Build
	// Both are nil until the first query.
	queried *session.Session
	conn    *wire.Conn
}

func (b *lessonBench) Measure(ctx context.Context) (*lesson.Measured, error) {
	defer b.opts.news().Clear()
	saved, err := runPlan(ctx, b.plan, b.builds, b.opts)
	if err != nil {
		return nil, err
	}
	b.builds = saved.builds
	measured := &lesson.Measured{
		Run:        saved.Run,
		Profiles:   map[string]*profile.Profile{},
		Experiment: filepath.Join(saved.Dir, experiment.SavedName),
		Server:     b.builds[0].Text,
	}
	for _, result := range saved.Run.Results {
		if result.Profile == "" {
			continue
		}
		if measured.Profiles[result.Name], err = saved.Profile(&result); err != nil {
			return nil, err
		}
	}
	return measured, nil
}

func (b *lessonBench) Query(ctx context.Context, sql string) (columns []string, rows [][]string, err error) {
	if b.conn == nil {
		if b.conn, err = b.connect(ctx); err != nil {
			return nil, nil, err
		}
	}
	return b.conn.Table(ctx, sql)
}

func (b *lessonBench) connect(ctx context.Context) (*wire.Conn, error) {
	defer b.opts.news().Clear()
	var err error
	if b.queried, err = session.Start(ctx, b.plan, b.builds, b.opts.session(b.plan, 0)); err != nil {
		return nil, err
	}
	b.builds = b.queried.Builds()
	srv := b.queried.Servers()[0]
	if err := srv.Extension(build.SPITest); err != nil {
		return nil, cluster.WithExtensionFailures(srv,
			fmt.Errorf("this lesson needs splab's extension: %w", err))
	}
	database, err := srv.CreateDatabase(ctx, record.Locale{})
	if err != nil {
		return nil, err
	}
	return srv.Connect(ctx, database)
}

func (b *lessonBench) close() error {
	if b.conn != nil {
		b.conn.Close()
	}
	if b.queried == nil {
		return nil
	}
	return b.queried.Close()
}
