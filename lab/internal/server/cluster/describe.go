package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"strconv"
	"strings"

	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

// changedSettings leaves out free text, but for what bears on speed: paths
// differ between any two servers, and commands and connection strings can hold
// passwords.
const changedSettings = `
select name, current_setting(name) from pg_settings
where source not in ('default', 'override', 'client') and setting is distinct from boot_val
  and name not in ('port', 'max_stack_depth')
  and (vartype <> 'string' or name in ('shared_preload_libraries', 'session_preload_libraries',
       'default_table_access_method', 'jit_provider', 'debug_io_direct', 'wal_consistency_checking'))`

// describe asks a server what it is.
func describe(ctx context.Context, conn *wire.Conn, b *build.Build) (record.Server, error) {
	info := b.Describe()
	info.Settings = map[string]string{}
	rows, err := conn.Rows(ctx,
		`select current_setting('server_version'), current_setting('server_version_num'),
		version(), current_setting('debug_assertions'), current_setting('data_checksums')`)
	if err != nil {
		return info, err
	}
	facts := rows[0]
	info.Version, _, _ = strings.Cut(facts[0], " ")
	info.VersionNum, _ = strconv.Atoi(facts[1])
	if _, compiler, ok := strings.Cut(facts[2], "compiled by "); ok {
		info.Compiler = strings.TrimSuffix(compiler, ", 64-bit")
	}
	info.Assertions = facts[3] == "on"
	info.Checksums = facts[4] == "on"

	if rows, err = conn.Rows(ctx, changedSettings); err != nil {
		return info, err
	}
	for _, row := range rows {
		info.Settings[row[0]] = row[1]
	}
	// Only a superuser may ask for these. For others they stay unknown.
	rows, err = conn.Rows(ctx,
		`select setting from pg_config() where name in ('CFLAGS', 'CONFIGURE') order by name`)
	if err == nil && len(rows) == 2 {
		info.CFlags = rows[0][0]
		info.Configure = strings.TrimSpace(rows[1][0])
	}
	return info, context.Cause(ctx)
}

// buildID identifies a program by the id that its linker gave it, which is what
// perf and gdb go by, or else by its content.
func buildID(program []byte) string {
	const noteHeader = 16 // two sizes, a type, and "GNU"
	if file, err := elf.NewFile(bytes.NewReader(program)); err == nil {
		if section := file.Section(".note.gnu.build-id"); section != nil {
			if note, err := section.Data(); err == nil && len(note) > noteHeader {
				return hex.EncodeToString(note[noteHeader:])
			}
		}
	}
	sum := sha256.Sum256(program)
	return "sha256:" + hex.EncodeToString(sum[:])
}
