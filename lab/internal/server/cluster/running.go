package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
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

// checkInterval has a query end soon after a splab that is killed, and not when it is done.
const checkInterval = "client_connection_check_interval"

// running is someone else's server, on which splab owns only its scratch databases and their role.
type running struct {
	build *build.Build
	// config is that of the role which the URL names. Only splab's own statements run as that role.
	config *pgconn.Config
	keys   wire.Keys
	// role runs the scripts. It is nil until it has been chosen, and once the server is closed.
	role        scriptRole
	hasLoggedIn bool
	settings    map[string]string
	// forClients are the settings that Connect gives, for a program that can only ask for them.
	forClients   map[string]string
	timeout      time.Duration
	allowOutside bool
	info         record.Server
	id           string
	presence     *wire.Conn // idle; shows other splab processes that id is alive
	made         int        // databases, dropped ones included
}

// reach connects to the running server that b names.
func reach(ctx context.Context, b *build.Build, opts Options) (Server, error) {
	target, err := wire.ParseURL(b.Target)
	if err != nil {
		return nil, fault.Inputf("--pg %s: %w", b.Text, err)
	}
	r := &running{
		build:        b,
		config:       target.Config,
		keys:         target.Keys,
		settings:     map[string]string{syncScans: "off"},
		timeout:      opts.Timeout,
		allowOutside: opts.AllowOutsideWrites,
		id:           "splab_" + strings.ToLower(rand.Text()[:10]),
	}
	maps.Copy(r.settings, opts.Settings)
	r.config.ConnectTimeout = cmp.Or(r.config.ConnectTimeout, 15*time.Second)
	r.config.RuntimeParams["application_name"] = r.id
	r.config.RuntimeParams["client_encoding"] = "UTF8"
	opts.Progress.Stage("connecting to " + b.Name)
	if r.presence, err = r.connectAsGiven(ctx, r.config.Database); err != nil {
		return nil, fmt.Errorf("%s: %w", b.Text, err)
	}
	if err := r.begin(ctx, opts); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *running) begin(ctx context.Context, opts Options) (err error) {
	if r.info, err = describe(ctx, r.presence, r.build); err != nil {
		return err
	}
	maps.Copy(r.info.Settings, opts.Settings)
	setIfKnown(ctx, r.presence, "idle_session_timeout", "0") // else this run would be taken for dead
	setIfKnown(ctx, r.presence, checkInterval, "2s")
	r.forClients = maps.Clone(r.settings)
	if interval, _ := r.presence.Value(ctx,
		"select current_setting('"+checkInterval+"', true)"); interval != "" {
		r.forClients[checkInterval] = interval
	}
	r.dropAbandoned(ctx)
	r.role, err = r.chooseRole(ctx, opts)
	return err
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

func (r *running) Link(context.Context, []int, func(string) bool, build.Status) error { return nil }

func (r *running) LinkAhead(context.Context, int) error { return nil }

func (r *running) Extension(string) error {
	return errors.New("splab does not load its extension into a running server; use --pg local, " +
		"conda:18 or docker:18")
}

func (r *running) Delegate() string { return r.role.delegate() }

func (r *running) connect(ctx context.Context, as *pgconn.Config, database string) (*wire.Conn, error) {
	config := as.Copy()
	config.Database = database
	return wire.Connect(ctx, config, wire.OverNetwork, r.timeout)
}

func (r *running) connectAsGiven(ctx context.Context, database string) (*wire.Conn, error) {
	return r.connect(ctx, r.config, database)
}

func (r *running) Connect(ctx context.Context, database string) (*wire.Conn, error) {
	conn, err := r.connect(ctx, r.role.login(), database)
	if wire.StateOf(err) == wire.InvalidPassword && r.hasLoggedIn {
		return nil, fault.Inputf("%w\n  A script may have changed its own role's password; take that "+
			"statement out, or use a private server, such as --pg local", err)
	} else if err != nil {
		return nil, r.role.explainLogin(err)
	}
	r.hasLoggedIn = true
	conn.FailWhenDenied()
	setIfKnown(ctx, conn, checkInterval, "2s")
	for name, value := range r.settings {
		if err := conn.Set(ctx, name, value); err != nil {
			conn.Close()
			return nil, fault.Inputf("a running server takes only settings that SET can change, "+
				"and %s failed: %w\n  Use a private server, such as --pg local", name, err)
		}
	}
	return conn, nil
}

// create makes a database that only the scripts' role can enter, as it holds the user's data.
func (r *running) create(ctx context.Context, template, options string) (string, error) {
	r.made++
	name := fmt.Sprintf("%s_%d", r.id, r.made)
	options += " owner " + pgx.Identifier{r.role.login().User}.Sanitize()
	if err := copyDatabase(ctx, r.presence, name, template, options); err != nil {
		return "", fmt.Errorf("cannot make a scratch database on %s, for which the role needs CREATEDB: %w",
			r.info.Spec, err)
	}
	return name, r.presence.Exec(ctx, "comment on database "+name+" is "+wire.Literal(scratchComment)+
		"; revoke connect on database "+name+" from public")
}

func (r *running) CreateDatabase(ctx context.Context, locale record.Locale) (string, error) {
	name, err := r.create(ctx, "template0", LocaleOptions(locale, r.info.Major()))
	if err != nil {
		return "", err
	}
	given, err := r.connectAsGiven(ctx, name)
	if err != nil {
		return "", err
	}
	defer given.Close()
	if err := r.role.prepare(ctx, given); err != nil {
		return "", err
	}
	conn, err := r.Connect(ctx, name) // which explains a refusal better than psql would
	if err == nil {
		conn.Close()
	}
	return name, err
}

func (r *running) CopyDatabase(ctx context.Context, template string) (string, error) {
	name, err := r.create(ctx, template, "")
	if err != nil {
		return "", err
	}
	return name, r.Boundary().leadLoopbacks(ctx, name)
}
