//go:build slow

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The cache is empty and oddly named, so both runs also want to build the extension at once.
func TestSlowTwoRunsInAnOddEnvironment(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, nil)
	s.tmp = filepath.Join(s.tmp, "größe 'x' "+strings.Repeat("long", 30))
	check(t, os.Mkdir(s.tmp, 0o755))
	s.env = []string{
		"SPLAB_CACHE=" + filepath.Join(s.dir, "my cäche"), "LC_ALL=de_DE.UTF-8", "LANGUAGE=de",
		"TZ=Asia/Kathmandu",
		"PGHOST=" + s.dir, "PGPORT=none", "PGUSER=x", "PGDATABASE=x", "PGDATA=" + s.dir,
		"PGOPTIONS=-c nonsense=1", "PGSERVICE=x",
		"PGSSLMODE=require", "PGCLIENTENCODING=LATIN1", "PGREQUIREAUTH=md5", "PGTARGETSESSIONATTRS=standby",
		"PGCONNECT_TIMEOUT=x",
		"PGCHANNELBINDING=require", "PGTZ=nowhere",
	}
	args := []string{
		"compare", "--pg", "local", "--variant", "sql,spi", "--set", "rows=1000", "--format", "json",
	}
	first := s.start(append(args, "--time", "1h", "--out", "läuft 1")...)
	second := s.start(append(args, "--time", "1h", "--out", "läuft 2")...)
	first.untilSaved("läuft 1")
	second.untilSaved("läuft 2")
	for _, p := range []*process{first, second} {
		check(t, p.cmd.Process.Signal(os.Interrupt))
		p.wait(exitInterrupted, "Another splab was running")
	}
	s.start(append(args, "--time", "500ms", "--out", "läuft 3")...).wait(exitDone, `"category": "allocset"`,
		`"complete": true`)
	s.wantNothingLeft()
}
