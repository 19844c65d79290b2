package analysis

import (
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func TestFairness(t *testing.T) {
	base := record.Server{
		Name:       "a",
		Kind:       record.Local,
		Compiler:   "gcc (Debian 12-1) 12",
		CFlags:     "-Wall -O2 -fdebug-prefix-map=/a=/b",
		Settings:   map[string]string{"jit": "off"},
		BuildID:    "0a",
		FileSystem: "ext4",

		ModulesDigest: "m",
	}
	for want, change := range map[string]func(*record.Server){
		"": func(s *record.Server) {
			s.Compiler = "gcc (Debian 12-2) 12"
			s.CFlags = "-g -O2 -Wextra -fdebug-prefix-map=/c=/d"
		},
		"b is built with assertions":          func(s *record.Server) { s.Assertions = true },
		"b is not an optimised build (-O0)":   func(s *record.Server) { s.CFlags += " -O0" },
		"a and b run the same binary":         func(s *record.Server) { s.BuildID = "0a" },
		"file system (ext4 against tmpfs)":    func(s *record.Server) { s.FileSystem = "tmpfs" },
		"b does not say how it was optimised": func(s *record.Server) { s.CFlags = "-fwrapv" },
		"(-O2 against -O0)": func(s *record.Server) {
			s.CFlags = "-g"
			s.Configure = "'CFLAGS=-g'"
		},
		"flags (none against -march=native)": func(s *record.Server) { s.CFlags += " -march=native" },
		"checksums (off against on)":         func(s *record.Server) { s.Checksums = true },
		"compiler (gcc 12 against clang 14)": func(s *record.Server) { s.Compiler = "clang 14" },
		"settings (jit=off against jit=on)": func(s *record.Server) {
			s.Settings = map[string]string{"jit": "on"}
		},
		"settings (jit=off against fsync=no)": func(s *record.Server) {
			s.Kind = record.URL
			s.Settings = map[string]string{"fsync": "no"}
		},
	} {
		other := base
		other.Name = "b"
		other.BuildID = "0b"
		change(&other)
		got := said(Fairness([]record.Server{base, other}))
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFairnessOfExtensions(t *testing.T) {
	with := func(name string, e record.Extension) record.Server {
		e.Name = "mine"
		return record.Server{
			Name: name, Kind: record.Local, BuildID: "0a", ModulesDigest: "m",
			Extensions: []record.Extension{e},
		}
	}
	base := with("a", record.Extension{BuildID: "1", CFlags: "-O2", Layouts: 8})
	for want, e := range map[string]record.Extension{
		"":                          {BuildID: "2", CFlags: "-O0 -O3"},
		"built to the same files":   {BuildID: "1", CFlags: "-O2"},
		"b has mine built with -O0": {BuildID: "2", CFlags: "-O2 -O0"},
	} {
		got := said(Fairness([]record.Server{base, with("b", e)}))
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for want, e := range map[bool]record.Extension{
		false: {BuildID: "2", Layouts: 8}, true: {BuildID: "2", Layouts: 1},
	} {
		if haveFixedLayouts(base, with("b", e)) != want {
			t.Errorf("with %+v, the layouts are fixed: %v", e, !want)
		}
	}
}

func TestOneProgramWithOtherModulesIsOtherCode(t *testing.T) {
	built := func(source string) record.Server { return record.Server{BuildID: "0a", SourceDigest: source} }
	installed := func(modules string) record.Server {
		return record.Server{BuildID: "0a", ModulesDigest: modules}
	}
	for _, c := range []struct {
		a, b record.Server
		same bool
	}{
		{built("1"), built("1"), true}, {built("1"), built("2"), false},
		{installed("1"), installed("1"), true}, {installed("1"), installed("2"), false},
		{installed(""), installed(""), false}, {built("1"), installed("1"), false},
	} {
		noise := strings.Contains(said(Fairness([]record.Server{c.a, c.b})), "is noise")
		if noise != c.same || haveFixedLayouts(c.a, c.b) == c.same {
			t.Errorf("%+v: any difference is called noise: %t", c, noise)
		}
	}
}
