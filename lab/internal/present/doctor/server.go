package doctor

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/server"
)

// patient is a server under examination.
type patient struct {
	srv      server.Server
	database string
	conn     *server.Conn
	// packaging is where its fixes come from.
	packaging packaging
}

// tryServer starts a server and uses each of its features once.
func tryServer(ctx context.Context, spec server.Spec, opts Options) Section {
	section := Section{Title: spec.Name, Server: true}
	add := func(checks ...Check) { section.Checks = append(section.Checks, checks...) }
	var doubts []Check
	srv, err := server.Start(ctx, spec, server.Options{Perf: opts.Perf, Status: opts.Status,
		Warn: func(warning string) { doubts = append(doubts, Check{Name: "warning", State: Gap, Detail: warning}) }})
	if err != nil {
		add(failed("server", Broken, err))
		return section
	}
	opts.Status("trying " + spec.Name)
	p := &patient{srv: srv}
	if p.database, err = srv.CreateDatabase(ctx, ""); err == nil {
		p.conn, err = srv.Connect(ctx, p.database)
	}
	if err == nil {
		add(p.examine(ctx, opts)...)
		p.conn.Close()
	}
	add(doubts...)
	if err := errors.Join(err, srv.Close()); err != nil {
		add(failed("server", Broken, err))
	}
	return section
}

func (p *patient) examine(ctx context.Context, opts Options) []Check {
	info := p.srv.Info()
	running := Check{Name: "server", Detail: "PostgreSQL " + info.Version + " answers"}
	if p.srv.Host() == nil {
		running.Detail += "; a running server is only timed, never profiled"
		return append([]Check{running}, p.tryLanguages(ctx)...)
	}
	bin, _ := p.conn.Value(ctx, "select setting from pg_config() where name = 'BINDIR'")
	banner, _ := p.conn.Value(ctx, "select version()")
	p.packaging = packagingOf(info, bin, banner)
	if info.Kind == server.Local {
		running.Detail += " (" + bin + ")"
	}
	checks := append([]Check{running, p.tryExtension(ctx)}, p.tryLanguages(ctx)...)
	checks = append(checks, p.trySampler(ctx, "self"))
	if info.Kind == server.Docker && !opts.Perf {
		checks = append(checks, Check{"perf sampler", Untried, "needs capabilities that a container gets only on request",
			"splab doctor --profile perf --pg " + info.Spec})
	} else {
		checks = append(checks, p.trySampler(ctx, "perf"))
	}
	return append(checks, p.trySymbols(ctx, bin+"/postgres")...)
}

func (p *patient) tryExtension(ctx context.Context) Check {
	if failures := server.BuildFailures(p.srv); failures != nil {
		return Check{Name: "extension", State: Gap, Detail: strings.Join(failures, "; ")}
	}
	err := server.MissingModule(p.srv)
	if err == nil {
		err = p.expect(ctx, "create table sides (x float8); insert into sides values (3), (4); select spi_norm('sides', 'x')", "5")
	}
	if err != nil {
		return failed("extension", Gap, err)
	}
	return Check{Name: "extension", Detail: "compiles, loads and gives the right answer"}
}

func (p *patient) expect(ctx context.Context, sql, want string) error {
	got, err := p.conn.Value(ctx, sql)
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

func (p *patient) tryLanguages(ctx context.Context) []Check {
	var working, absent, debs, rpms []string
	var broken []Check
	for _, l := range languages {
		if p.expect(ctx, "select count(*) from pg_available_extensions where name = '"+l.extension+"'", "1") != nil {
			absent, debs, rpms = append(absent, l.name), append(debs, l.deb), append(rpms, l.rpm)
			continue
		}
		err := p.expect(ctx, fmt.Sprintf("create extension if not exists %s; "+
			"create function one_%[1]s() returns int language %[1]s as '%s'; select one_%[1]s()", l.extension, l.body), "1")
		if err != nil {
			broken = append(broken, Check{Name: "languages", State: Gap, Detail: l.name + " is installed but fails: " + err.Error()})
			continue
		}
		working = append(working, l.name)
	}
	var checks []Check
	if len(working) > 0 {
		checks = append(checks, Check{Name: "languages", Detail: strings.Join(working, ", ")})
	}
	if len(absent) > 0 {
		checks = append(checks, Check{"languages", Gap, "no " + strings.Join(absent, ", ") + "; variants in them are skipped",
			p.packaging.languageFix(debs, rpms)})
	}
	return append(checks, broken...)
}

func (p *patient) trySampler(ctx context.Context, mode string) Check {
	name := mode + " sampler"
	if mode == "self" && p.srv.Extension(server.Probe) != nil {
		return Check{Name: name, State: Gap, Detail: "needs the extension"}
	}
	sampler, err := profiler.New(ctx, mode, p.srv, func(ctx context.Context) (server.Subject, error) {
		conn, err := p.srv.Connect(ctx, p.database)
		return idle{conn}, err
	})
	if err != nil {
		if cause := errors.Unwrap(err); cause != nil {
			err = cause // without the advice to use the other sampler
		}
		return failed(name, Gap, err)
	}
	sampler.Close()
	return Check{Name: name, Detail: "records whole stacks"}
}

// idle lends a backend to a sampler, which brings a trial query of its own.
type idle struct{ conn *server.Conn }

func (i idle) Conn() *server.Conn                       { return i.conn }
func (idle) Reset(context.Context) error                { return nil }
func (idle) Run(context.Context) (time.Duration, error) { return 0, nil }
func (idle) Finish(context.Context) error               { return nil }
func (i idle) Close()                                   { i.conn.Close() }

var libcPath = regexp.MustCompile(`(?m)/.*/libc[.-][^/\n]*$`)

func (p *patient) trySymbols(ctx context.Context, postgres string) []Check {
	maps, err := p.srv.Host().ReadFile(ctx, fmt.Sprintf("/proc/%d/maps", p.conn.PID()))
	if err != nil {
		return nil // not Linux, so nothing is profiled, as the samplers have said
	}
	var checks []Check
	for _, binary := range []struct{ name, path, fix string }{
		{"server symbols", postgres, p.packaging.serverSymbolsFix()},
		{"libc symbols", string(libcPath.Find(maps)), p.packaging.libcSymbolsFix()},
	} {
		if binary.path == "" {
			continue
		}
		switch kind, err := symbol.Check(ctx, p.srv.Host(), binary.path); {
		case err != nil:
			checks = append(checks, failed(binary.name, Gap, err))
		case kind == symbol.Stripped:
			checks = append(checks, Check{binary.name, Gap, "stripped, so the names of static functions are inferred", binary.fix})
		default:
			checks = append(checks, Check{Name: binary.name, Detail: string(kind)})
		}
	}
	return checks
}
