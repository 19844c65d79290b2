package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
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
		skip, err := p.prepare(ctx, cell)
		switch {
		case err != nil:
			return nil, skipped, WithLog(srv, err)
		case skip == nil:
			cells = append(cells, cell)
		case !slices.Contains(skipped, *skip):
			skipped = append(skipped, *skip)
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
func (p *preparation) prepare(ctx context.Context, cell *Cell) (skip *record.Skipped, err error) {
	if info := p.srv.Info(); info.Major() < cell.MinVersion {
		return cell.skip(record.Unsupported, fmt.Sprintf("needs PostgreSQL %d or later, and this is %s; %s",
			cell.MinVersion, info.Version, server.VersionAdvice(cell.MinVersion))), nil
	}
	if missing := p.srv.Extension(server.SPITest); missing != nil && slices.Contains(cell.Requires, experiment.Extension) {
		if p.srv.Host() == nil {
			return cell.skip(record.Unsupported, missing.Error()), nil
		}
		return cell.skip(record.BuildFailed, missing.Error()), nil
	}
	key := fmt.Sprint(cell.Settings, cell.SharedDigest) // a setting can shape the data
	if cell.Database, err = p.database(ctx, cell, key, "", cell.Shared); err != nil {
		return nil, err
	}
	if skip, err = p.require(ctx, cell); skip != nil || err != nil || !cell.Isolated {
		return skip, err
	}
	key = strings.Join([]string{key, cell.Variant, cell.Setup.Digest()}, "\x00")
	cell.Database, err = p.database(ctx, cell, key, cell.Database, cell.Setup)
	return nil, err
}

func (c *Cell) skip(cause record.SkipCause, reason string) *record.Skipped {
	return &record.Skipped{Variant: c.Variant, Server: c.Server.Info().Name, Reason: reason, Cause: cause}
}

// database returns the database of that key, made from template and setup if it is new.
func (p *preparation) database(ctx context.Context, cell *Cell, key, template string, setup sqlscript.Script) (string, error) {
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
func (p *preparation) require(ctx context.Context, cell *Cell) (*record.Skipped, error) {
	for _, name := range cell.Requires {
		if name == experiment.Extension {
			continue
		}
		conn, err := p.srv.Connect(ctx, cell.Database)
		if err != nil {
			return nil, err
		}
		skip, err := createExtension(ctx, conn, cell, name)
		conn.Close()
		if skip != nil || err != nil {
			return skip, err
		}
	}
	return nil, nil
}

func createExtension(ctx context.Context, conn *server.Conn, cell *Cell, name string) (*record.Skipped, error) {
	available, err := conn.Rows(ctx, "select 1 from pg_catalog.pg_available_extensions where name = "+server.Literal(name))
	if err != nil {
		return nil, err
	}
	if len(available) == 0 {
		advice := server.InstallAdvice(name, cell.Server.Info())
		return cell.skip(record.NotInstalled, fmt.Sprintf("this server has no %s; %s", name, advice)), nil
	}
	err = conn.Exec(ctx, "create extension if not exists "+server.Identifier(name)+" cascade")
	if reported, ok := errors.AsType[*server.SQLError](err); ok {
		return cell.skip(record.CreateFailed, fmt.Sprintf("cannot create the extension %s: %s", name, reported.Message)), nil
	}
	return nil, err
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
