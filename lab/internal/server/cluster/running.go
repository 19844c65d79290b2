package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// scratchComment marks the databases that splab made on someone's server.
const scratchComment = "splab scratch database; safe to drop when no splab is running"

// abandoned finds this role's scratch databases whose maker has gone, and the
// maker's id. A name is that id, an underscore and a number. A live maker has a
// session outside its databases; one inside may be a dead maker's last query.
// A database that anyone else is using stays.
const abandoned = `
select datname, id from pg_database d, regexp_replace(datname, '_[0-9]+$', '') id
where shobj_description(oid, 'pg_database') = '` + scratchComment + `'
  and datname ~ '^splab_[a-z0-9]+_[0-9]+$' and pg_get_userbyid(datdba) = current_user
  and not exists (select from pg_stat_activity a
                  where a.application_name = id and not starts_with(a.datname, id || '_')
                     or a.application_name <> id and a.datid = d.oid and a.backend_type = 'client backend')`

// checkInterval has a query end soon after a splab that is killed, and not when it is done.
const checkInterval = "client_connection_check_interval"

// running is someone else's server, on which splab owns only its scratch databases.
type running struct {
	build    *build.Build
	config   *pgconn.Config
	settings map[string]string
	// forClients are the settings that Connect gives, for a program that can only ask for them.
	forClients map[string]string
	timeout    time.Duration
	info       record.Server
	id         string
	presence   *wire.Conn // idle; shows other splab processes that id is alive
	databases  []string
	made       int // databases, dropped ones included
	// found is what the server had at first, and creations name what scripts may have added.
	found     []sharedObject
	creations []string
}

// reach connects to the running server that b names.
func reach(ctx context.Context, b *build.Build, opts Options) (Server, error) {
	config, err := wire.ParseURL(b.Target)
	if err != nil {
		return nil, fault.Inputf("--pg %s: %w", b.Text, err)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 15 * time.Second
	}
	r := &running{
		build:    b,
		config:   config,
		settings: map[string]string{syncScans: "off"},
		timeout:  opts.Timeout,
		id:       "splab_" + strings.ToLower(rand.Text()[:10]),
	}
	maps.Copy(r.settings, opts.Settings)
	config.RuntimeParams["application_name"] = r.id
	config.RuntimeParams["client_encoding"] = "UTF8"
	opts.Progress.Stage("connecting to " + b.Name)
	if r.presence, err = r.Connect(ctx, config.Database); err != nil {
		return nil, fmt.Errorf("%s: %w", b.Text, err)
	}
	if r.info, err = describe(ctx, r.presence, b); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	maps.Copy(r.info.Settings, opts.Settings)
	setIfKnown(ctx, r.presence, "idle_session_timeout", "0") // else this run would be taken for dead
	r.forClients = maps.Clone(r.settings)
	if interval, _ := r.presence.Value(ctx,
		"select current_setting('"+checkInterval+"', true)"); interval != "" {
		r.forClients[checkInterval] = interval
	}
	r.dropAbandoned(ctx)
	if r.found, err = listShared(ctx, r.presence); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// dropAbandoned removes what killed runs left. Tidying up must not stop a run.
func (r *running) dropAbandoned(ctx context.Context) {
	rows, _ := r.presence.Rows(ctx, abandoned)
	for _, row := range rows {
		database := row[0]
		maker := row[1]
		_ = endSessions(ctx, r.presence, maker)
		_ = r.presence.Exec(ctx, "drop database "+pgx.Identifier{database}.Sanitize())
	}
}

// endSessions ends the other sessions of the splab with that id.
func endSessions(ctx context.Context, conn *wire.Conn, id string) error {
	return conn.Exec(ctx, "select pg_terminate_backend(pid) from pg_stat_activity where pid <> "+
		"pg_backend_pid() and usename = session_user and (application_name = "+wire.Literal(id)+
		" or starts_with(datname, "+wire.Literal(id+"_")+"))")
}

// setIfKnown gives a setting that older servers, or some platforms, do not have.
func setIfKnown(ctx context.Context, conn *wire.Conn, name, value string) {
	_ = conn.Exec(ctx,
		"select set_config(name, "+wire.Literal(value)+", false) from pg_settings where name = "+
			wire.Literal(name))
}

func (r *running) Build() *build.Build                { return r.build }
func (r *running) Diagnostics() []record.Diagnostic   { return nil }
func (r *running) Info() record.Server                { return r.info }
func (r *running) Host() host.Host                    { return nil }
func (r *running) Restart(context.Context, int) error { return nil }
func (r *running) Log() string                        { return "" }

func (r *running) SourceFile(string) (record.SourceFile, bool) { return record.SourceFile{}, false }

func (r *running) Link(context.Context, int, func(string) bool, build.Status) error { return nil }

func (r *running) Extension(string) error {
	return errors.New("splab does not load its extension into a running server; use --pg local, " +
		"conda:18 or docker:18")
}

func (r *running) connect(ctx context.Context, database string) (*wire.Conn, error) {
	config := r.config.Copy()
	config.Database = database
	return wire.Connect(ctx, config, wire.OverNetwork, r.timeout)
}

func (r *running) Connect(ctx context.Context, database string) (*wire.Conn, error) {
	conn, err := r.connect(ctx, database)
	if err != nil {
		return nil, err
	}
	setIfKnown(ctx, conn, checkInterval, "2s")
	for name, value := range r.settings {
		if err := conn.Set(ctx, name, value); err != nil {
			conn.Close()
			return nil, fault.Inputf("a running server takes only settings that SET can change, "+
				"and %s failed: %w", name, err)
		}
	}
	return conn, nil
}

func (r *running) CreateDatabase(ctx context.Context, template string) (string, error) {
	r.made++
	name := fmt.Sprintf("%s_%d", r.id, r.made)
	r.databases = append(r.databases, name) // first, as it may be made even if the call is interrupted
	if err := copyDatabase(ctx, r.presence, name, cmp.Or(template, "template0"), ""); err != nil {
		return "", fmt.Errorf("cannot make a scratch database on %s, for which the role needs CREATEDB: %w",
			r.info.Spec, err)
	}
	return name, r.presence.Exec(ctx, "comment on database "+name+" is "+wire.Literal(scratchComment))
}

func (r *running) DropDatabase(ctx context.Context, name string) error {
	if err := dropDatabase(ctx, r.presence, name); err != nil {
		return err
	}
	r.databases = slices.DeleteFunc(r.databases, func(other string) bool { return other == name })
	return nil
}

func (r *running) Close() error {
	defer r.presence.Close()
	if len(r.databases) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	conn, err := r.connect(ctx, r.config.Database) // an interruption may have closed the other
	if err == nil {
		defer conn.Close()
		err = endSessions(ctx, conn, r.id)
	}
	for err == nil && len(r.databases) > 0 {
		if err = conn.Exec(ctx, "drop database if exists "+r.databases[0]); err == nil {
			r.databases = r.databases[1:]
		}
	}
	if err != nil {
		return fmt.Errorf("cannot drop %s on %s; the next run there will try again: %w",
			strings.Join(r.databases, ", "), r.info.Spec, err)
	}
	return r.dropCreations(ctx, conn)
}
