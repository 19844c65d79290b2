//go:build slow

package main

import (
	"os"
	"strings"
	"testing"
)

func TestSlowLostVariantsFailTheGate(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, nil)
	s.alteredServer("patched", `sed -i '$a #error the patch broke this' executor/spi.h`)
	p := s.start("compare", "--pg", "base=local", "--pg", "patched=patched", "--set", "rows=1000", "--time",
		"1ms",
		"--variant", "sql,spi,core", "--profile", "self", "--counts", "--fail-if-slower", anySlowdown,
		"--out", "run")
	p.wait(exitFailed, "cannot judge this run", "spi@patched was", "core@patched was",
		"spi_test does not build against patched")
	shown := strings.Count(strings.Join(strings.Fields(p.output.String()), " "), "the patch broke this")
	if shown != 1 {
		t.Errorf("the compiler's error is shown %d times:\n%s", shown, p.output)
	}
	// The probe is not lost with it.
	s.start("explain", "run:sql@patched").wait(exitDone)
	s.start("report", "run", "--format", "json").wait(exitDone, `"cause": "build_failed"`,
		`"count_changes": {`)
}

func TestSlowBrokenProbeCostsNoVariant(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, nil)
	s.alteredServer("patched", `sed -i '$a #error the patch broke this' storage/buf_internals.h`)
	s.start("compare", "--pg", "patched", "--set", "rows=1000", "--time", "1ms", "--variant", "spi,sql",
		"--baseline", "spi",
		"--counts", "--fail-if-slower", anySlowdown).
		wait(exitDone, "splab_probe does not build against patched", "the patch broke this")
}

// Each of these servers builds the modules only if splab does what it needs.
func TestSlowModulesFitTheInstallation(t *testing.T) {
	const ownPGXS = `cp -RL "$(dirname "$(pg_config --pgxs)")/../.." pgxs
		pgxs=$PWD/pgxs/src/makefiles/pgxs.mk
		echo "--pgxs) echo $pgxs ;;" >>"$answers"; `
	for name, change := range map[string]string{
		"mid-cycle": `sed -i -E '/^table_beginscan\(/{n; s/\*key\)/*key, uint32 later)/}' access/tableam.h
			grep -A1 '^table_beginscan(' access/tableam.h | grep -q uint32`,
		"meson": ownPGXS + `sed -i '/^CFLAGS =/s/ -O2//g' pgxs/src/Makefile.global
			echo '$(if $(filter -O2,$(CFLAGS)),,$(error not optimised))' >>"$pgxs"
			echo '--cflags) echo -fwrapv ;; --configure) ;;' >>"$answers"; touch meson.h`,
		"macos": ownPGXS + `echo '$(if $(filter /present.sdk,$(PG_SYSROOT)),,$(error no such SDK))' >>"$pgxs"
			printf '#!/bin/sh\necho /present.sdk' >"$sandbox/xcrun"
			chmod +x "$sandbox/xcrun"; touch macos.h`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, nil)
			s.env = []string{"PATH=" + os.Getenv("PATH") + ":" + s.dir}
			s.alteredServer(name, change)
			s.start("doctor", "--pg", name).wait(exitDone, "ok extension")
		})
	}
}
