package server

import (
	"net/url"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

var specs = map[string]Spec{
	"local":                     {"local", "local", Local, "", nil},
	"old=conda:13.23":           {"old", "conda:13.23", Conda, "13.23", nil},
	"/opt/a=b/bin":              {"/opt/a=b/bin", "/opt/a=b/bin", Local, "/opt/a=b/bin", nil},
	"docker:me/pg:18":           {"docker:me/pg:18", "docker:me/pg:18", Docker, "me/pg:18", nil},
	"p=src:pg@main+x.patch":     {"p", "src:pg@main+x.patch", Source, "pg@main+x.patch", nil},
	"postgres://u@h:5/d":        {"postgres://u@h:5/d", "postgres://u@h:5/d", URL, "postgres://u@h:5/d", nil},
	"x=postgres://u:p@ss/w@h/d": {"x", "postgres://u@h/d", URL, "postgres://u:p@ss/w@h/d", nil},
	"x=postgresql:///d?password=a&host=h&sslpassword=b": {"x", "postgresql:///d?host=h", URL, "postgresql:///d?password=a&host=h&sslpassword=b", nil},
}

func TestParse(t *testing.T) {
	for text, want := range specs {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "a=", "conda:", "conda:../x", "postgre://u:secret@h", "postgresql+x://u:secret@h", "host=h password=secret", "password=secret host=h"} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range specs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := Parse(text)
		if err != nil || spec.Kind != URL {
			return
		}
		if shown, err := url.Parse(spec.Text); err == nil {
			if password, _ := shown.User.Password(); password != "" {
				t.Errorf("%q is shown as %q", text, spec.Text)
			}
		}
	})
}

func TestDoubts(t *testing.T) {
	base := record.Server{Name: "a", Kind: Local, Compiler: "gcc (Debian 12-1) 12", CFlags: "-Wall -O2 -fdebug-prefix-map=/a=/b",
		Settings: map[string]string{"jit": "off"}, BuildID: "0a", FileSystem: "ext4"}
	for want, change := range map[string]func(*record.Server){
		"": func(s *record.Server) {
			s.Compiler, s.CFlags = "gcc (Debian 12-2) 12", "-g -O2 -Wextra -fdebug-prefix-map=/c=/d"
		},
		"b is built with assertions":          func(s *record.Server) { s.Assertions = true },
		"b is not an optimised build (-O0)":   func(s *record.Server) { s.CFlags += " -O0" },
		"a and b run the same binary":         func(s *record.Server) { s.BuildID = "0a" },
		"file system (ext4 against tmpfs)":    func(s *record.Server) { s.FileSystem = "tmpfs" },
		"b does not say how it was optimised": func(s *record.Server) { s.CFlags = "-fwrapv" },
		"(-O2 against -O0)":                   func(s *record.Server) { s.CFlags, s.Configure = "-g", "'CFLAGS=-g'" },
		"flags (none against -march=native)":  func(s *record.Server) { s.CFlags += " -march=native" },
		"checksums (off against on)":          func(s *record.Server) { s.Checksums = true },
		"compiler (gcc 12 against clang 14)":  func(s *record.Server) { s.Compiler = "clang 14" },
		"settings (jit=off against jit=on)":   func(s *record.Server) { s.Settings = map[string]string{"jit": "on"} },
		"settings (jit=off against fsync=no)": func(s *record.Server) { s.Kind, s.Settings = URL, map[string]string{"fsync": "no"} },
	} {
		other := base
		other.Name = "b"
		other.BuildID = "0b"
		change(&other)
		if got := strings.Join(Doubts([]record.Server{base, other}), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAdviceNamesNoPackageThatCannotExist(t *testing.T) {
	for _, c := range []struct{ kind, version, extension, want string }{
		{Source, "20devel", "plpython3u", "SPLAB_CONFIGURE=--with-python"},
		{Source, "20devel", "pllua", "needs a packaged server"},
		{Local, "20devel", "plperl", "configure the server --with-perl"},
		{Local, "20devel", "pllua", "build it against this server"},
		{Local, "20.1", "pllua", "apt-get install postgresql-20-pllua"},
	} {
		got := InstallAdvice(c.extension, record.Server{Kind: c.kind, Version: c.version, VersionNum: 200000})
		if !strings.HasSuffix(got, c.want) && !strings.HasPrefix(got, c.want) || strings.Contains(got, "20") != (c.version == "20.1") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
