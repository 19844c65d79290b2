package analysis

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/record"
)

// Fairness finds builds whose times say little about a production server, and
// differences from the first server that are not the one under test.
func Fairness(servers []record.Server) []record.Diagnostic {
	var diagnostics []record.Diagnostic
	for i, s := range servers {
		diagnostics = append(diagnostics, unlikeProduction(s)...)
		twin := slices.IndexFunc(servers[:i], func(other record.Server) bool {
			return sameServerCode(other, s) && sameExtensions(other, s)
		})
		if twin >= 0 {
			diagnostics = append(diagnostics, sameBinary(servers[twin], s))
		}
		if differences := unfair(servers[0], s); differences != nil {
			diagnostics = append(diagnostics, record.Diagnostic{
				Code: record.UnlikeServers,
				Text: fmt.Sprintf("Comparing %s with %s may be unfair, as they differ in %s.",
					servers[0].Name, s.Name, strings.Join(differences, "; ")),
			})
		}
	}
	return diagnostics
}

// sameServerCode reports whether two servers are known to have the same program and the same files
// for it to load, such as plpgsql.so. It leaves the user's extensions aside.
func sameServerCode(a, b record.Server) bool {
	known := func(inA, inB string) bool { return inA != "" && inA == inB }
	return known(a.BuildID, b.BuildID) &&
		(known(a.SourceDigest, b.SourceDigest) || known(a.ModulesDigest, b.ModulesDigest))
}

func sameExtensions(a, b record.Server) bool {
	return slices.EqualFunc(a.Extensions, b.Extensions, func(a, b record.Extension) bool {
		return a.BuildID == b.BuildID
	})
}

func sameBinary(a, b record.Server) record.Diagnostic {
	if len(a.Extensions) > 0 && a.Spec == b.Spec {
		return record.Diagnostic{
			Code: record.SameBinary,
			Text: fmt.Sprintf("%s and %s run the same server, and their extensions built to the same files, "+
				"so any difference between them is noise", a.Name, b.Name),
			Fix: "check what --extension names",
		}
	}
	return record.Diagnostic{
		Code: record.SameBinary,
		Text: fmt.Sprintf("%s and %s run the same binary, with the same modules, "+
			"so any difference between them is noise.", a.Name, b.Name),
	}
}

// unoptimised are the levels below that of packaged servers.
var unoptimised = []string{"-O0", "-Og", "-O", "-O1"}

func unlikeProduction(s record.Server) []record.Diagnostic {
	var diagnostics []record.Diagnostic
	add := func(code record.Code, text, fix string) {
		diagnostics = append(diagnostics, record.Diagnostic{Code: code, Text: s.Name + " " + text, Fix: fix})
	}
	if s.Assertions {
		add(record.Assertions, "is built with assertions, which slow it unevenly",
			"rebuild it without --enable-cassert, or use --pg src:DIR")
	}
	switch level := optimisation(s); {
	case level == "" && s.CFlags != "":
		add(record.NotOptimised, "does not say how it was optimised, as with Meson's builds",
			"check that its buildtype is release or debugoptimized")
	case slices.Contains(unoptimised, level):
		add(record.NotOptimised, "is not an optimised build ("+level+")",
			"rebuild it with -O2, or use --pg src:DIR")
	}
	for _, e := range s.Extensions {
		level := lastLevel(e.CFlags, "-O0")
		if e.CFlags != "" && slices.Contains(unoptimised, level) && level != optimisation(s) {
			add(record.NotOptimised, "has "+e.Name+" built with "+level, "take that out of its Makefile")
		}
	}
	return diagnostics
}

// optimisation is the -O flag that takes effect, which is the last, or "" if
// that is not known. Meson leaves the flag out of what the server reports, and
// is known by having no configure line: without arguments, configure takes -O2.
func optimisation(s record.Server) string {
	if s.Configure == "" {
		return lastLevel(s.CFlags, "")
	}
	return lastLevel(s.CFlags, "-O0")
}

// lastLevel returns level if cflags set none.
func lastLevel(cflags, level string) string {
	for flag := range strings.FieldsSeq(cflags) {
		if strings.HasPrefix(flag, "-O") {
			level = flag
		}
	}
	return level
}

// packaging is the "(Debian 12.2.0-14)" in a compiler's name, which changes with each rebuild of it.
var packaging = regexp.MustCompile(` \([^)]*\)`)

func unfair(a, b record.Server) []string {
	var differences []string
	differ := func(what, inA, inB string) {
		if inA != inB {
			differences = append(differences, fmt.Sprintf("%s (%s against %s)", what, inA, inB))
		}
	}
	onOff := map[bool]string{true: "on", false: "off"}
	differ("assertions", onOff[a.Assertions], onOff[b.Assertions])
	differ("data checksums", onOff[a.Checksums], onOff[b.Checksums])
	if a.Compiler != "" && b.Compiler != "" {
		differ("compiler", packaging.ReplaceAllString(a.Compiler, ""),
			packaging.ReplaceAllString(b.Compiler, ""))
	}
	if optimisation(a) != "" && optimisation(b) != "" {
		differ("optimisation", optimisation(a), optimisation(b))
	}
	if a.CFlags != "" && b.CFlags != "" {
		inA := codeFlags(a.CFlags)
		inB := codeFlags(b.CFlags)
		differ("compiler flags", onlyIn(inA, inB), onlyIn(inB, inA))
	}
	if a.FileSystem != "" && b.FileSystem != "" {
		differ("file system", a.FileSystem, b.FileSystem)
	}
	if a.Kind != b.Kind && (a.Kind == record.URL || b.Kind == record.URL) {
		differences = append(differences, "how they are reached (one is a running server)")
	}
	inA := settingList(a, b)
	inB := settingList(b, a)
	differ("settings", onlyIn(inA, inB), onlyIn(inB, inA))
	return differences
}

// codeFlags keeps the flags besides -O that change the code that a compiler makes.
func codeFlags(cflags string) []string {
	var flags []string
	for flag := range strings.FieldsSeq(cflags) {
		shapes := strings.HasPrefix(flag, "-f") || strings.HasPrefix(flag, "-m") ||
			strings.HasPrefix(flag, "-D")
		if shapes && !strings.Contains(flag, "-prefix-map=") {
			flags = append(flags, flag)
		}
	}
	return flags
}

// settingList gives s's settings as name=value. Two clusters of splab's own
// were given the same settings, so one that only s lists is a default that
// changed between versions: part of what is being compared.
func settingList(s, other record.Server) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		if _, both := other.Settings[name]; both || s.Kind == record.URL || other.Kind == record.URL {
			list = append(list, name+"="+s.Settings[name])
		}
	}
	return list
}

func onlyIn(these, others []string) string {
	only := slices.DeleteFunc(slices.Clone(these), func(item string) bool {
		return slices.Contains(others, item)
	})
	if len(only) == 0 {
		return "none"
	}
	return strings.Join(only, " ")
}
