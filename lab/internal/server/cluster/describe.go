package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"splab/lab/internal/cache"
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
	facts, err := wire.SelectOne[struct {
		Version, Banner       string
		Number                int
		Assertions, Checksums bool
	}](ctx, conn, `select current_setting('server_version'), version(),
		current_setting('server_version_num')::int, current_setting('debug_assertions')::bool,
		current_setting('data_checksums')::bool`)
	if err != nil {
		return info, err
	}
	info.Version, _, _ = strings.Cut(facts.Version, " ")
	info.VersionNum = facts.Number
	if _, compiler, ok := strings.Cut(facts.Banner, "compiled by "); ok {
		info.Compiler = strings.TrimSuffix(compiler, ", 64-bit")
	}
	info.Assertions = facts.Assertions
	info.Checksums = facts.Checksums

	// Select would change two settings while it asks.
	rows, err := conn.Rows(ctx, changedSettings)
	if err != nil {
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

// programID is the buildID of postgres, or "" if that program is only executable.
func (c *private) programID(ctx context.Context) string {
	if c.build.Kind != record.Docker {
		return contentID(c.program("postgres"))
	}
	program, err := c.host.ReadFile(ctx, c.program("postgres"))
	if err != nil {
		return ""
	}
	return buildID(program)
}

// contentID is the buildID of a file on this machine, or "" if that cannot be read.
func contentID(name string) string { return contentIDWithin(name, math.MaxInt32) }

// contentIDWithin is also "" if it would have to read more than so many bytes.
func contentIDWithin(name string, largest int64) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // it is only read
	if id := linkerID(file); id != "" {
		return id
	}
	if info, err := file.Stat(); err != nil || info.Size() > largest {
		return ""
	}
	content, err := io.ReadAll(file)
	if err != nil {
		return ""
	}
	return buildID(content)
}

// buildID identifies a program by the id that its linker gave it, which is what
// perf and gdb go by, or else by its content.
func buildID(program []byte) string {
	if id := linkerID(bytes.NewReader(program)); id != "" {
		return id
	}
	sum := sha256.Sum256(program)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// linkerID reads only the headers of a file. It is empty unless that has a GNU build id.
func linkerID(program io.ReaderAt) string {
	const noteHeader = 16 // two sizes, a type, and "GNU"
	if file, err := elf.NewFile(program); err == nil {
		if section := file.Section(".note.gnu.build-id"); section != nil {
			if note, err := section.Data(); err == nil && len(note) > noteHeader {
				return hex.EncodeToString(note[noteHeader:])
			}
		}
	}
	return ""
}

// modulesDigest gives record.Server's field of that name, or "" if it cannot be known.
func (c *private) modulesDigest(ctx context.Context, conn *wire.Conn) string {
	switch {
	case c.build.Kind == record.Source, c.build.Kind == record.Docker:
		return c.info.ModulesDigest // as the build has described it
	case c.overlay != nil: // the server would name the overlay's directories
		return installedDigest(c.overlay.InstalledLib, c.overlay.InstalledShare)
	}
	rows, err := conn.Rows(ctx,
		"select setting from pg_config() where name in ('PKGLIBDIR', 'SHAREDIR') order by name")
	if err != nil || len(rows) != 2 {
		return ""
	}
	return installedDigest(rows[0][0], rows[1][0])
}

// installedDigest identifies the modules, catalog data and extension scripts of an installation
// on this machine.
func installedDigest(lib, share string) string {
	var parts []string
	for _, dir := range []string{lib, share, filepath.Join(share, "extension")} {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return ""
		}
		for _, entry := range entries {
			parts = append(parts, entry.Name(), fileID(filepath.Join(dir, entry.Name())))
		}
	}
	return cache.Key(parts...)
}

// fileID is equal for two files only if their content is, and is empty for a directory. So that
// no start is slow, a large file without a build id goes by its path, size and date.
func fileID(name string) string {
	const largestRead = 1 << 20
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if id := contentIDWithin(name, largestRead); id != "" {
		return id
	}
	target, _ := filepath.EvalSymlinks(name)
	return fmt.Sprint(cmp.Or(target, name), info.Size(), info.ModTime().UnixNano())
}
