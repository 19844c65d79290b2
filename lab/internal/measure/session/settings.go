package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// A report lists the settings that a result ran with. This file finds those that had no effect.

// checkSettings follows the first executions, which have loaded all the modules that the result uses.
func (t *trial) checkSettings(ctx context.Context) error {
	if err := cluster.CheckSettingsTaken(ctx, t.conn, t.result.setup.Settings()); err != nil {
		return err
	}
	return t.result.doubtSettingsOn(ctx, t.conn, t.state.ready.Settings)
}

// doubtPgbenchSettings has no backend of pgbench's to look at, and takes a new one.
func (r *result) doubtPgbenchSettings(ctx context.Context, in *dataset.Database) error {
	conn, err := r.connect(ctx, in.Name)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := cluster.CheckSettingsTaken(ctx, conn, r.setup.Settings()); err != nil {
		return err
	}
	return r.doubtSettingsOn(ctx, conn, r.load.settings)
}

// isRead says whether a module defines a setting, or SQL in the database names it. PL/pgSQL is
// loaded when it is needed.
const isRead = `select exists (select from pg_settings where lower(name) = %[1]s) or %[1]s ~ '^plpgsql[.]'
	or exists (select from pg_proc where oid >= 16384 and prokind <> 'a'
	                                 and strpos(lower(pg_get_functiondef(oid)), %[1]s) > 0)
	or exists (select from pg_policies where strpos(lower(concat(qual, with_check)), %[1]s) > 0)
	or exists (select from pg_views where strpos(lower(definition), %[1]s) > 0)
	or exists (select from pg_attrdef where strpos(lower(pg_get_expr(adbin, adrelid)), %[1]s) > 0)`

// doubtSettingsOn takes a connection like the timed ones, and the settings that scripts have given it.
func (r *result) doubtSettingsOn(ctx context.Context, conn *wire.Conn, ofScripts scripts.Settings) error {
	doubt := func(text, fix string) {
		r.site.Diagnostics = append(r.site.Diagnostics,
			record.Diagnostic{Code: record.IdleSetting, Results: record.Names(r.key), Text: text, Fix: fix})
	}
	for _, name := range slices.Sorted(maps.Keys(r.setup.Settings())) {
		if !strings.Contains(name, ".") || r.mentions(name) {
			continue
		}
		setting, err := wire.SelectOne[struct{ IsRead bool }](ctx, conn,
			fmt.Sprintf(isRead, wire.Literal(name)))
		if err != nil {
			return err
		}
		if !setting.IsRead {
			doubt("No module that "+r.Name+" loads has the setting "+name+", and its SQL does not name it",
				"check its spelling, or preload its module with --setting shared_preload_libraries=NAME")
		}
	}
	if jit, isGiven := sqlscript.Truth(r.setup.Settings().With(ofScripts)["jit"]); !isGiven || !jit {
		return nil
	}
	// Asking loads LLVM, so it is done on a connection that nothing else looks at.
	observer, err := r.site.Server.Connect(ctx, r.data.Name)
	if err != nil {
		return err
	}
	defer observer.Close()
	available, err := observer.Value(ctx, "set jit = on; select pg_catalog.pg_jit_available()")
	if available == "f" {
		doubt("jit is on, but "+r.site.Server.Info().Name+" has no LLVM, so nothing was compiled",
			"use a server that has it, or for a source build, SPLAB_CONFIGURE=--with-llvm")
	}
	return err
}

// mentions reports whether r's scripts have that text, in any case.
func (r *result) mentions(text string) bool {
	sql := r.setup.Text() +
		slices.Concat(r.shown.Session, r.shown.Reset, r.SQL, r.Check, r.shown.After).String()
	if r.Pgbench != nil {
		sql += r.Pgbench.Text
	}
	return strings.Contains(strings.ToLower(sql), text)
}
