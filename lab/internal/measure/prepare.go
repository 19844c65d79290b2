package measure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/experiment"
	"splab/lab/internal/fault"
	"splab/lab/internal/record"
	"splab/lab/internal/script"
	"splab/lab/internal/server"
)

// Prepare makes the databases that cases need on srv, and returns a cell for
// each case that it can run. With several servers, names must say which.
func Prepare(ctx context.Context, srv server.Server, cases []experiment.Case, several bool, timeout time.Duration) ([]*Cell, []record.Skipped, error) {
	p := preparation{srv: srv, databases: map[string]string{}}
	var cells []*Cell
	var skipped []record.Skipped
	for _, c := range cases {
		cell := &Cell{Case: c, Name: c.Variant + c.Point, Server: srv, Timeout: timeout}
		if several {
			cell.Name = c.Variant + "@" + srv.Info().Name + c.Point
		}
		reason, err := p.prepare(ctx, cell)
		skip := record.Skipped{Variant: c.Variant, Server: srv.Info().Name, Reason: reason}
		switch {
		case err != nil:
			return nil, skipped, WithLog(srv, err)
		case reason == "":
			cells = append(cells, cell)
		case !slices.Contains(skipped, skip):
			skipped = append(skipped, skip)
		}
	}
	if len(cells) > 0 && srv.Host() != nil {
		// Otherwise the set-up's dirty pages would be written during the samples.
		if err := p.exec(ctx, cells[0].Database, "checkpoint"); err != nil {
			return nil, skipped, WithLog(srv, err)
		}
	}
	return cells, skipped, nil
}

type preparation struct {
	srv server.Server
	// databases finds a database by the scripts that made it.
	databases map[string]string
}

// prepare gives cell its database, or says why it cannot run.
func (p *preparation) prepare(ctx context.Context, cell *Cell) (reason string, err error) {
	info := p.srv.Info()
	if major := info.VersionNum / 10000; major < cell.MinVersion {
		return fmt.Sprintf("needs PostgreSQL %d or later, and this is %s; try --pg conda:%[1]d", cell.MinVersion, info.Version), nil
	}
	if missing := p.srv.Extension(); missing != nil && slices.Contains(cell.Requires, experiment.Extension) {
		return missing.Error(), nil
	}
	key := fmt.Sprint(cell.Settings, cell.Shared) // a setting can shape the data
	if cell.Database, err = p.database(ctx, cell, key, "", cell.Shared); err != nil {
		return "", err
	}
	if reason, err = p.require(ctx, cell); reason != "" || err != nil || !cell.Isolated {
		return reason, err
	}
	key = strings.Join([]string{key, cell.Variant, cell.Setup.String()}, "\x00")
	cell.Database, err = p.database(ctx, cell, key, cell.Database, cell.Setup)
	return "", err
}

// database returns the database of that key, made from template and setup if it is new.
func (p *preparation) database(ctx context.Context, cell *Cell, key, template string, setup script.Script) (string, error) {
	if name, ok := p.databases[key]; ok {
		return name, nil
	}
	name, err := p.srv.CreateDatabase(ctx, template)
	if err != nil {
		return "", err
	}
	p.databases[key] = name
	conn, err := cell.connectTo(ctx, name)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	// A set-up that calls random() then makes the same data on every server.
	if err := conn.Exec(ctx, "select pg_catalog.setseed(0.5)"); err != nil {
		return "", err
	}
	return name, cell.run(ctx, conn, setup)
}

// require creates the extensions that cell needs, or says how to get one.
func (p *preparation) require(ctx context.Context, cell *Cell) (reason string, err error) {
	for _, name := range cell.Requires {
		if name == experiment.Extension {
			continue
		}
		err := p.exec(ctx, cell.Database, "create extension if not exists "+server.Identifier(name)+" cascade")
		var reported *server.SQLError
		switch {
		case err == nil:
		case !errors.As(err, &reported):
			return "", err
		case strings.Contains(reported.Message, "not available"), strings.Contains(reported.Message, "control file"):
			return fmt.Sprintf("this server has no %s; %s", name, InstallAdvice(name, p.srv.Info())), nil
		default:
			return fmt.Sprintf("cannot create the extension %s: %s", name, reported.Message), nil
		}
	}
	return "", nil
}

// debianPackages holds, for each language, its package's name around the major version.
var debianPackages = map[string]string{
	"pllua":     "postgresql-%d-pllua",
	"plpython3": "postgresql-plpython3-%d",
	"plperl":    "postgresql-plperl-%d",
	"pltcl":     "postgresql-pltcl-%d",
}

// InstallAdvice says how a server comes by an extension.
func InstallAdvice(extension string, info record.Server) string {
	major := info.VersionNum / 10000
	pattern, known := debianPackages[strings.TrimSuffix(extension, "u")]
	if !known {
		pattern = "postgresql-%d-" + strings.NewReplacer("_", "-", "%", "").Replace(extension)
	}
	name := fmt.Sprintf(pattern, major)
	switch {
	case !known:
		return "install it there (on Debian or Ubuntu, look for a package such as " + name + ")"
	case info.Kind == server.Conda || info.Kind == server.Source:
		return fmt.Sprintf("use --pg docker:%d, or --pg local with the Debian or Ubuntu package %s", major, name)
	case info.Kind == server.Docker:
		return "use an image that can install the package " + name
	}
	return "on Debian or Ubuntu: sudo apt-get install " + name
}

func (p *preparation) exec(ctx context.Context, database, sql string) error {
	conn, err := p.srv.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Exec(ctx, sql)
}

// connectTo opens a backend with the cell's settings.
func (c *Cell) connectTo(ctx context.Context, database string) (*server.Conn, error) {
	conn, err := c.Server.Connect(ctx, database)
	if err != nil {
		return nil, WithLog(c.Server, err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		if err := conn.Set(ctx, name, c.Settings[name]); err != nil {
			conn.Close()
			return nil, fault.Inputf("only a setting that SET can change may vary in a sweep, and %s failed: %w", name, err)
		}
	}
	return conn, nil
}
