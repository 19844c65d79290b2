// Package wire talks to one backend. [Conn.Play] holds the clock: it sends requests
// that were encoded beforehand, and times them as near to the server as it can.
// Everything else here is untimed, and goes through pgconn.
package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Transport is what lies between splab and a backend.
type Transport int

// The transports.
const (
	OverSocket  Transport = iota // a Unix socket to a server of splab's own
	OverRelay                    // a relay beside the server
	OverNetwork                  // anything, to someone else's server
)

// Conn is a connection to one backend. A cancelled context closes it.
type Conn struct {
	pg     *pgconn.PgConn
	config *pgconn.Config
	// timeout limits each call.
	timeout time.Duration
	via     Transport
	cpu     int // shared by the backend and its client; negative for none
	in      messageReader

	requests int // given to Play so far

	// deniedGrant is the server's warning for a GRANT or a REVOKE in the present call that did nothing.
	deniedGrant     *pgconn.Notice
	failsWhenDenied bool
}

// Connect starts a backend. timeout, unless it is zero, limits each later call.
func Connect(
	ctx context.Context, config *pgconn.Config, via Transport, timeout time.Duration,
) (*Conn, error) {
	c := &Conn{config: config, timeout: atLeast(timeout, LeastForOwnWork), via: via, cpu: -1}
	config = config.Copy()
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if State(notice.Code).IsDeniedGrant() {
			c.deniedGrant = notice
		}
	}
	var err error
	if c.pg, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return nil, explain(ctx, err)
	}
	return c, nil
}

// FailWhenDenied makes it an error of Exec and Each if the role had no right to a GRANT or a REVOKE.
// The server only warns of that.
func (c *Conn) FailWhenDenied() { c.failsWhenDenied = true }

// outcome takes the error with which a call has ended, or nil.
func (c *Conn) outcome(ctx context.Context, err error) error {
	warning := c.deniedGrant
	c.deniedGrant = nil
	if err == nil && warning != nil && c.failsWhenDenied {
		return Denied(pgconn.PgError(*warning))
	}
	return explain(ctx, err)
}

// Port is libpq's default. It names a socket file of splab's own clusters, which open no TCP port.
const Port = "5432"

// Superuser is the role that splab has in them.
const Superuser = "postgres"

// PrivateConfig is for splab's own clusters. It names every key that pgconn
// would otherwise take from a PG* variable.
func PrivateConfig() (*pgconn.Config, error) {
	text := "host=/splab port=" + Port + " user=" + Superuser + ` password=none passfile='' connect_timeout=0
		sslmode=disable sslcertmode=allow sslnegotiation=postgres channel_binding=disable require_auth=''
		target_session_attrs=any min_protocol_version=3.0 max_protocol_version=3.0`
	if os.Getenv("PGSERVICE") != "" {
		// A service can only be overridden by another, so make an empty one.
		file, err := os.CreateTemp("/tmp", "splab-service-") // TMPDIR's path might need quoting
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.Remove(file.Name()) }()
		_, err = file.WriteString("[splab]\n")
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		text += " service=splab servicefile=" + file.Name()
	}
	config, err := pgconn.ParseConfig(text)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams = map[string]string{"application_name": "splab", "client_encoding": "UTF8"}
	return config, nil
}

// PID is the backend's process id on the server's Host.
func (c *Conn) PID() int { return int(c.pg.PID()) }

// InTransaction reports whether Exec, Rows or Each left a transaction open.
func (c *Conn) InTransaction() bool { return c.pg.TxStatus() != 'I' }

// Close ends the session.
func (c *Conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.pg.Close(ctx) // the connection is closed even on error
}

// Exec runs sql, which may be several statements, and drops any rows.
func (c *Conn) Exec(ctx context.Context, sql string) error {
	ctx, cancel := c.Limit(ctx, c.timeout)
	defer cancel()
	return c.outcome(ctx, c.pg.Exec(ctx, sql).Close())
}

// Copy runs a COPY ... FROM STDIN statement on data.
func (c *Conn) Copy(ctx context.Context, sql string, data io.Reader) error {
	ctx, cancel := c.Limit(ctx, c.timeout)
	defer cancel()
	_, err := c.pg.CopyFrom(ctx, data, sql)
	return explain(ctx, err)
}

// CopyOut runs a COPY ... TO STDOUT statement, and writes each row with one call.
func (c *Conn) CopyOut(ctx context.Context, sql string, rows io.Writer) error {
	ctx, cancel := c.Limit(ctx, c.timeout)
	defer cancel()
	_, err := c.pg.CopyTo(ctx, rows, sql)
	return explain(ctx, err)
}

// Column is one of a set of rows, with the OID of its type.
type Column struct {
	Name string
	Type uint32
}

// Each runs sql, calls begin before each set of rows that it returns, and row
// for each row. Values are text, nil for NULL, and valid only during the call.
func (c *Conn) Each(
	ctx context.Context, sql string, begin func([]Column), row func(values [][]byte),
) error {
	ctx, cancel := c.Limit(ctx, c.timeout)
	defer cancel()
	results := c.pg.Exec(ctx, sql)
	for results.NextResult() {
		result := results.ResultReader()
		if fields := result.FieldDescriptions(); len(fields) > 0 {
			columns := make([]Column, len(fields))
			for i, field := range fields {
				columns[i] = Column{Name: field.Name, Type: field.DataTypeOID}
			}
			begin(columns)
		}
		for result.NextRow() {
			row(result.Values())
		}
		_, _ = result.Close() // results.Close gives the same error
	}
	return c.outcome(ctx, results.Close())
}

// Rows returns the last set of rows that sql gives, as text, with "" for NULL.
func (c *Conn) Rows(ctx context.Context, sql string) ([][]string, error) {
	var rows [][]string
	err := c.Each(ctx, sql, func([]Column) { rows = nil }, func(values [][]byte) {
		rows = append(rows, texts(values))
	})
	return rows, err
}

// Unhindered turns off JIT and the statement timeout until the transaction ends. It keeps
// what each setting was in splab.value_of_NAME and splab.source_of_NAME.
const Unhindered = `select
	pg_catalog.set_config('splab.value_of_' || name, pg_catalog.current_setting(name), true),
	pg_catalog.set_config('splab.source_of_' || name, source, true), pg_catalog.set_config(name, '0', true)
	from pg_catalog.pg_settings where name in ('jit', 'statement_timeout')`

// Ask is Rows, for a query of splab's within a user's session. A setting such as
// enable_sort = off would make it look costly enough to spend a second on compiling.
func (c *Conn) Ask(ctx context.Context, sql string) ([][]string, error) {
	if err := c.Exec(ctx, ""); err != nil { // as Play does not keep track of transactions
		return nil, err
	}
	sql = Unhindered + "; " + sql
	if c.InTransaction() {
		sql = "savepoint splab_ask; " + sql + "; rollback to splab_ask; release splab_ask"
	}
	return c.Rows(ctx, sql)
}

// Table is Rows with the columns' names, which are nil if no statement returns rows.
func (c *Conn) Table(ctx context.Context, sql string) (columns []string, rows [][]string, err error) {
	ctx, cancel := c.Limit(ctx, c.timeout)
	defer cancel()
	results := c.pg.Exec(ctx, sql)
	for results.NextResult() {
		reader := results.ResultReader()
		if fields := reader.FieldDescriptions(); len(fields) > 0 {
			columns = nil
			rows = nil
			for _, field := range fields {
				columns = append(columns, field.Name)
			}
		}
		for _, values := range reader.Read().Rows {
			rows = append(rows, texts(values))
		}
	}
	return columns, rows, explain(ctx, results.Close())
}

func texts(values [][]byte) []string {
	row := make([]string, len(values))
	for i, value := range values {
		row[i] = string(value)
	}
	return row
}

// Value returns the first column of the first row.
func (c *Conn) Value(ctx context.Context, sql string) (string, error) {
	rows, err := c.Rows(ctx, sql)
	if err != nil {
		return "", err
	}
	if len(rows) == 0 || len(rows[0]) == 0 {
		return "", fmt.Errorf("no value came from: %s", sql)
	}
	return rows[0][0], nil
}

// SingleValue is Value, but the server refuses a text that has more than one statement.
func (c *Conn) SingleValue(ctx context.Context, sql string) (string, error) {
	ctx, cancel := c.Limit(ctx, c.timeout)
	defer cancel()
	result := c.pg.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if result.Err == nil && len(result.Rows) == 0 {
		return "", fmt.Errorf("no value came from: %s", sql)
	} else if result.Err != nil {
		return "", explain(ctx, result.Err)
	}
	return string(result.Rows[0][0]), nil
}

// Set gives a setting for the rest of the session.
func (c *Conn) Set(ctx context.Context, name, value string) error {
	return c.Exec(ctx, "select set_config("+Literal(name)+", "+Literal(value)+", false)")
}

// Literal quotes text as a SQL string, whatever standard_conforming_strings is.
func Literal(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}
