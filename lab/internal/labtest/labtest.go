// Package labtest gives tests real servers.
package labtest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"splab/internal/testenv"
	"splab/lab/internal/server"
)

// Need skips the test unless this machine can have that local or conda server.
func Need(t testing.TB, spec string) {
	t.Helper()
	var err error
	if strings.HasPrefix(spec, server.Conda+":") {
		_, err = server.CondaTool()
	} else if spec == server.Local {
		_, err = server.FindLocal(context.Background(), "")
	}
	if err != nil {
		testenv.Missing(t, err.Error())
	}
}

// Server starts a server with its extensions, until the test ends.
func Server(t testing.TB, spec string) server.Server {
	t.Helper()
	Need(t, spec)
	parsed, err := server.Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	srv, err := server.Start(t.Context(), parsed, server.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := srv.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := server.MissingModule(srv); err != nil {
		if strings.Contains(err.Error(), "apt-get install") {
			testenv.Missing(t, err.Error())
		}
		t.Fatal(err, server.BuildFailures(srv))
	}
	return srv
}

// Database makes an empty scratch database.
func Database(t testing.TB, srv server.Server) string {
	t.Helper()
	name, err := srv.CreateDatabase(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return name
}

// Connect opens a connection until the test ends.
func Connect(t testing.TB, srv server.Server, database string) *server.Conn {
	t.Helper()
	conn, err := srv.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// Opener gives subjects whose sample is sql, sent as one message.
func Opener(srv server.Server, database, sql string) server.Opener {
	return func(ctx context.Context) (server.Subject, error) {
		request, err := server.Encode(&pgproto3.Query{String: sql})
		if err != nil {
			return nil, err
		}
		conn, err := srv.Connect(ctx, database)
		if err != nil {
			return nil, err
		}
		conn.Pin(server.FreeCPU())
		s := subject{conn, request}
		if _, err := s.Run(ctx); err != nil {
			conn.Close()
			return nil, err
		}
		return s, nil
	}
}

type subject struct {
	conn    *server.Conn
	request server.Request
}

func (s subject) Conn() *server.Conn           { return s.conn }
func (s subject) Reset(context.Context) error  { return nil }
func (s subject) Finish(context.Context) error { return nil }
func (s subject) Close()                       { s.conn.Close() }

func (s subject) Run(ctx context.Context) (time.Duration, error) {
	played, err := s.conn.Play(ctx, []server.Request{s.request})
	return played.Took, err
}
