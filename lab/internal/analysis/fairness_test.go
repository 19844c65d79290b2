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
