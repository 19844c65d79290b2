package doctor

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"splab/lab/internal/measure"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// trial is a server that is being tried.
type trial struct {
	srv      cluster.Server
	database string
	conn     *wire.Conn
	// packaging is where its fixes come from.
	packaging packaging
}

// tryServer starts a server and uses each of its features once.
func tryServer(ctx context.Context, spec build.Spec, opts Options) Section {
	section := Section{Title: spec.Name, Server: true}
	add := func(checks ...Check) { section.Checks = append(section.Checks, checks...) }
	srv, err := cluster.StartSpec(ctx, spec, cluster.Options{Perf: opts.Perf, Progress: opts.Progress})
	if err != nil {
		add(failed("server", Broken, err))
		return section
	}
	opts.Progress.Stage("trying " + spec.Name)
	t := &trial{srv: srv}
	if t.database, err = srv.CreateDatabase(ctx, record.Locale{}); err == nil {
		t.conn, err = srv.Connect(ctx, t.database)
	}
	if err == nil {
		add(t.examine(ctx, opts)...)
		t.conn.Close()
	}
	for _, d := range srv.Diagnostics() {
		if d.Code != record.ExtensionFailed { // which has a check of its own
			add(Check{Name: "warning", State: Gap, Detail: d.String()})
		}
	}
	if err := errors.Join(err, srv.Close()); err != nil {
		add(failed("server", Broken, err))
	}
	return section
}

func (t *trial) examine(ctx context.Context, opts Options) []Check {
	info := t.srv.Info()
	running := Check{Name: "server", Detail: "PostgreSQL " + info.Version + " answers"}
	if t.srv.Host() == nil {
		running.Detail += "; a running server is only timed, never profiled"
		return append([]Check{running}, t.tryLanguages(ctx)...)
	}
	bin, _ := t.conn.Value(ctx, "select setting from pg_config() where name = 'BINDIR'")
	banner, _ := t.conn.Value(ctx, "select version()")
	t.packaging = packagingOf(info, bin, banner)
	if info.Kind == record.Local {
		running.Detail += " (" + bin + ")"
	}
	checks := append([]Check{running, t.tryExtension(ctx)}, t.tryLanguages(ctx)...)
	checks = append(checks, t.trySampler(ctx, profiler.Self))
	if info.Kind == record.Docker && !opts.Perf {
		checks = append(checks,
			Check{"perf sampler", Untried, "needs capabilities that a container gets only on request",
				"splab doctor --profile perf --pg " + info.Spec})
	} else {
		checks = append(checks, t.trySampler(ctx, profiler.Perf))
	}
	return append(checks, t.trySymbols(ctx, bin+"/postgres")...)
}

func (t *trial) tryExtension(ctx context.Context) Check {
	if failures := cluster.ExtensionFailures(t.srv); failures != nil {
		return Check{
			Name: "extension", State: Gap, Detail: strings.Join(record.NewDoubts(failures...).Warnings, "; "),
		}
	}
	err := cluster.MissingExtension(t.srv)
	if err == nil {
		err = t.expect(ctx,
			"create table sides (x float8); insert into sides values (3), (4); select spi_norm('sides', 'x')",
			"5")
	}
	if err != nil {
		return failed("extension", Gap, err)
	}
	return Check{Name: "extension", Detail: "compiles, loads and gives the right answer"}
}

func (t *trial) expect(ctx context.Context, sql, want string) error {
	got, err := t.conn.Value(ctx, sql)
	if err == nil && got != want {
		err = fmt.Errorf("a query gave %s where %s is right: %s", got, want, sql)
	}
	return err
}

// languages have a function body that returns 1, and the name of their package
// with Debian's and with PGDG's RPM spelling.
var languages = []struct{ name, extension, body, deb, rpm string }{
	{"PL/pgSQL", "plpgsql", "begin return 1; end", "", ""},
	{"PL/Perl", "plperl", "return 1", "postgresql-plperl-%d", "postgresql%d-plperl"},
	{"PL/Python", "plpython3u", "return 1", "postgresql-plpython3-%d", "postgresql%d-plpython3"},
	{"PL/Tcl", "pltcl", "return 1", "postgresql-pltcl-%d", "postgresql%d-pltcl"},
	{"PL/Lua", "pllua", "return 1", "postgresql-%d-pllua", ""},
}

func (t *trial) tryLanguages(ctx context.Context) []Check {
	var working, absent, debs, rpms []string
	var broken []Check
	for _, l := range languages {
		if t.expect(ctx, "select count(*) from pg_available_extensions where name = '"+l.extension+"'",
			"1") != nil {
			absent = append(absent, l.name)
			debs = append(debs, l.deb)
			rpms = append(rpms, l.rpm)
			continue
		}
		err := t.expect(ctx, fmt.Sprintf("create extension if not exists %s; "+
			"create function one_%[1]s() returns int language %[1]s as '%s'; select one_%[1]s()", l.extension,
			l.body), "1")
		if err != nil {
			broken = append(broken, Check{
				Name: "languages", State: Gap, Detail: l.name + " is installed but fails: " + err.Error(),
			})
			continue
		}
		working = append(working, l.name)
	}
	var checks []Check
	if len(working) > 0 {
		checks = append(checks, Check{Name: "languages", Detail: strings.Join(working, ", ")})
	}
	if len(absent) > 0 {
		checks = append(checks,
			Check{"languages", Gap, "no " + strings.Join(absent, ", ") + "; variants in them are skipped",
				t.packaging.languageFix(debs, rpms)})
	}
	return append(checks, broken...)
}

func (t *trial) trySampler(ctx context.Context, mode profiler.Mode) Check {
	name := string(mode) + " sampler"
	if mode == profiler.Self && t.srv.Extension(build.Probe) != nil {
		return Check{Name: name, State: Gap, Detail: "needs the extension"}
	}
	_, err := profiler.New(ctx, mode, t.srv, func(ctx context.Context) (measure.Backend, error) {
		conn, err := t.srv.Connect(ctx, t.database)
		return idle{conn}, err
	})
	if err != nil {
		if cause := errors.Unwrap(err); cause != nil {
			err = cause // without the advice to use the other sampler
		}
		return failed(name, Gap, err)
	}
	return Check{Name: name, Detail: "records whole stacks"}
}

// idle lends a backend to a sampler, which brings a trial query of its own.
type idle struct{ conn *wire.Conn }

func (i idle) Conn() *wire.Conn                         { return i.conn }
func (idle) Reset(context.Context) error                { return nil }
func (idle) Run(context.Context) (time.Duration, error) { return 0, nil }
func (idle) Finish(context.Context) error               { return nil }
func (idle) Executions() int                            { return 1 }
func (idle) Room() int                                  { return measure.Unlimited }
func (i idle) Close()                                   { i.conn.Close() }

var libcPath = regexp.MustCompile(`(?m)/.*/libc[.-][^/\n]*$`)

func (t *trial) trySymbols(ctx context.Context, postgres string) []Check {
	maps, err := t.srv.Host().ReadFile(ctx, fmt.Sprintf("/proc/%d/maps", t.conn.PID()))
	if err != nil {
		return nil // not Linux, so nothing is profiled, as the samplers have said
	}
	var checks []Check
	for _, binary := range []struct{ name, path, fix string }{
		{"server symbols", postgres, t.packaging.serverSymbolsFix()},
		{"libc symbols", string(libcPath.Find(maps)), t.packaging.libcSymbolsFix()},
	} {
		if binary.path == "" {
			continue
		}
		switch kind, err := symbol.Check(ctx, t.srv.Host(), binary.path); {
		case err != nil:
			checks = append(checks, failed(binary.name, Gap, err))
		case kind == symbol.Stripped:
			checks = append(checks,
				Check{
					binary.name, Gap, "stripped, so the names of static functions are inferred", binary.fix,
				})
		default:
			checks = append(checks, Check{Name: binary.name, Detail: string(kind)})
		}
	}
	return checks
}
