package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// shell runs a script in the sandbox, and returns what it printed.
func (s *sandbox) shell(script string) string {
	s.t.Helper()
	p := s.startProgram("sh", "-ec", script)
	p.wait(exitDone)
	return strings.TrimSpace(p.output.String())
}

// standInTree makes ./postgres, a repository whose build "installs" the local
// server in a moment, and x.patch for it.
const standInTree = `
bin=$(pg_config --bindir)
mkdir -p postgres/src postgres/contrib
cd postgres
echo "PACKAGE_VERSION='18'"'
for arg; do case $arg in --prefix=*)
	echo "prefix = ${arg#*=}" >src/Makefile.global ;; esac; done' >configure
printf 'include src/Makefile.global\nall:\ninstall:\n\tmkdir -p $(prefix)/bin\n\tln -s %s/* $(prefix)/bin\n' \
	"$bin" >Makefile
echo 'all install:' >contrib/Makefile
touch src/Makefile.global.in
echo old >src/a.c
git init --quiet --initial-branch master
git add --all
git -c user.name=test -c user.email=test@example.invalid commit --quiet --message first
echo new >src/a.c
git diff >../x.patch
git rev-parse HEAD`

func TestRunSaysWhatWasBuilt(t *testing.T) {
	t.Parallel()
	needPrograms(t, "git", "bison", "flex")
	s := newSandbox(t, faultFiles)
	commit := s.shell(standInTree)
	s.start("compare", "a.sql", "--pg", "base=src:postgres@master", "--pg",
		"patched=src:postgres@master+x.patch", "--pg", "mine=src:postgres",
		"--time", "1ms", "--profile", "off", "--out", "run").
		wait(exitDone, "at "+commit[:10]+" (base)", commit[:10]+" + x.patch (patched)",
			commit[:10]+" + uncommitted changes (mine)",
			"patched and mine run the same binary")
	s.start("report", "run", "--format", "email").
		wait(exitDone, "at "+commit, "patched is base + x.patch", "mine is base + uncommitted changes",
			"base=src:postgres@"+commit[:12], "patched=src:postgres@"+commit[:12]+"+x.patch",
			"mine=src:postgres ")

	postgres := filepath.Join(s.shell("pg_config --bindir"), "postgres")
	id := s.shell("readelf --notes " + postgres + " | sed -n 's/.*Build ID: //p'")
	s.start("report", "run", "--format", "json").
		wait(exitDone, `"commit": "`+commit+`", "patches": [ "x.patch" ], "build_id": "`+id,
			`"filesystem": "`+s.shell("findmnt -fno FSTYPE -T tmp"))
	s.shell("cmp x.patch run/patches/patched/1-x.patch")
	s.shell("git -C postgres apply --reverse ../run/patches/mine/0-uncommitted.diff")
}

// alteredServer makes ./NAME, the local server with headers and a pg_config of
// its own. change is a shell script, which runs among the headers and may add
// cases for pg_config's option to the file $answers.
func (s *sandbox) alteredServer(name, change string) {
	s.t.Helper()
	s.shell(`real=$(command -v pg_config) sandbox=$PWD
		mkdir ` + name + `
		cd ` + name + `
		ln -s "$(pg_config --bindir)"/postgres "$(pg_config --bindir)"/initdb .
		all=$(pg_config --pkgincludedir) server=$(pg_config --includedir-server)
		cp -Rs "$all" include
		server=$PWD/include${server#"$all"}
		answers=$PWD/answers
		echo "--pkgincludedir) echo $PWD/include ;; --includedir-server) echo $server ;;" >answers
		(cd "$server"; ` + change + `)
		{ echo '#!/bin/sh'; echo 'case $1 in'; cat answers; echo "*) exec $real \"\$@\" ;; esac"; } >pg_config
		chmod +x pg_config`)
}

func TestUnwritableCacheSaysTheFix(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, faultFiles)
	s.env = []string{"SPLAB_CACHE=/proc/sys"} // which not even root can write
	s.start("compare", "a.sql", "--pg", "local").wait(exitFailed, "cannot write in splab's cache",
		"set SPLAB_CACHE")
}

func TestDamagedInstallationSaysTheFix(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, faultFiles)
	s.env = []string{"SPLAB_CACHE=" + filepath.Join(s.dir, "cache")}
	s.shell("mkdir -p cache/conda/18/env/bin; touch cache/conda/18/.splab-done")
	s.start("compare", "a.sql", "--pg", "conda:18").wait(exitFailed, "may be damaged", "splab clean")
}

func TestWALInMemoryIsPointedOut(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, lockFiles)
	memory, err := os.MkdirTemp("/dev/shm", "sandbox-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(memory)) })
	check(t, os.Chmod(memory, 0o755))
	s.tmp = memory
	s.start("compare", "read.sql", "bump.sql", "--setup", "setup.sql", "--pg", "local", "--time", "1ms",
		"--profile", "off", "--format", "json").
		wait(exitDone, `"filesystem": "tmpfs"`, `"bump: WAL is written to tmpfs`)
}
