// Package labtest gives tests real servers.
package labtest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"splab/internal/testenv"
	"splab/lab/internal/fault"
	"splab/lab/internal/measure"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// Need skips the test unless this machine can have that local or conda server.
func Need(t testing.TB, spec string) {
	t.Helper()
	parsed, err := build.Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	if parsed.Kind == record.Conda {
		_, err = build.CondaTool()
	} else if parsed == build.Default(record.Local) {
		_, err = build.FindLocal(context.Background(), "")
	}
	if err != nil {
		testenv.Missing(t, err.Error())
	}
}

// Server starts a server with its extensions, until the test ends.
func Server(t testing.TB, spec string) cluster.Server {
	t.Helper()
	return ServerWith(t, spec, cluster.Options{})
}

// ServerWith is Server with options, and with extensions as --extension names them.
func ServerWith(t testing.TB, spec string, opts cluster.Options, extensions ...string) cluster.Server {
	t.Helper()
	Need(t, spec)
	parsed, err := build.Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	builds, err := build.Pin(t.Context(), []build.Spec{parsed}, opts.Progress.Stage)
	if err != nil {
		t.Fatal(err)
	}
	revisions, err := build.PinExtensions(t.Context(), extensions)
	if err != nil {
		t.Fatal(err)
	}
	srv, err := cluster.Start(t.Context(), builds[0].With(revisions[0], false), opts)
	if _, lacking := errors.AsType[*fault.Fixable](err); lacking {
		testenv.Missing(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := srv.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := cluster.MissingExtension(srv); err != nil {
		if _, lacking := errors.AsType[*fault.Fixable](err); lacking {
			testenv.Missing(t, err.Error())
		}
		t.Fatal(err, cluster.ExtensionFailures(srv))
	}
	return srv
}

// Database makes an empty scratch database.
func Database(t testing.TB, srv cluster.Server) string {
	t.Helper()
	name, err := srv.CreateDatabase(t.Context(), record.Locale{})
	if err != nil {
		t.Fatal(err)
	}
	return name
}

// Connect opens a connection until the test ends.
func Connect(t testing.TB, srv cluster.Server, database string) *wire.Conn {
	t.Helper()
	conn, err := srv.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// Opener gives backends whose sample is sql, sent as one message.
func Opener(srv cluster.Server, database, sql string) measure.Opener {
	return func(ctx context.Context) (measure.Backend, error) {
		request, err := wire.Encode(&pgproto3.Query{String: sql})
		if err != nil {
			return nil, err
		}
		conn, err := srv.Connect(ctx, database)
		if err != nil {
			return nil, err
		}
		conn.Pin(wire.FreeCPU())
		s := backend{conn, request}
		if _, err := s.Run(ctx); err != nil {
			conn.Close()
			return nil, err
		}
		return s, nil
	}
}

type backend struct {
	conn    *wire.Conn
	request wire.Request
}

func (s backend) Conn() *wire.Conn             { return s.conn }
func (s backend) Reset(context.Context) error  { return nil }
func (s backend) Finish(context.Context) error { return nil }
func (s backend) Executions() int              { return 1 }
func (s backend) Room() int                    { return measure.Unlimited }
func (s backend) Close()                       { s.conn.Close() }

func (s backend) Run(ctx context.Context) (time.Duration, error) {
	played, err := s.conn.Play(ctx, []wire.Request{s.request})
	return played.Took, err
}
