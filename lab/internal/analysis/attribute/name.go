package attribute

import (
	"regexp"
	"strings"

	"splab/lab/internal/record"
)

var (
	// decoration is what compilers and linkers add to the name in the source.
	decoration = regexp.MustCompile(
		`(\.(isra|part|cold|constprop|lto_priv|llvm|localalias|specialized|__uniq)(\.\d+)*` +
			`| \[clone [^\]]*\]|@plt|@@?[A-Za-z][A-Za-z0-9_.]*\d|@@Base|_\[[kjiw]\])+$`)
	// cpuVariant is one of the C library's versions of a routine for some CPU.
	cpuVariant = regexp.MustCompile(`^(?:__|_platform_)([a-z0-9]+(?:_l)?)(?:_chk)?` +
		`(?:_(?:s?sse\d|avx|evex|erms|fma|generic|simd|a?dv?simd|asimd|sve|mops|` +
		`neon|a64fx|thunderx|falkor|kunpeng|emag|zva|oryon|nosimd|aarch64|power\d|ppc).*|\$VARIANT\$.*)$`)
	// address is how other tools spell a place that they could not name.
	address = regexp.MustCompile(`^(0x[0-9a-fA-F]+|[0-9a-f]{12,16}|\[unknown\].*|\?\?\??|)$`)
)

// undecorated returns the name that the function has in its source.
func undecorated(name string) string {
	if !strings.ContainsAny(name, ".@[") {
		return name
	}
	if plain := decoration.ReplaceAllString(name, ""); plain != "" {
		return plain
	}
	return name
}

// portable returns the name that an undecorated function has on any CPU.
// glibc serves memcpy and memmove with one routine, which goes by either name
// depending on the release.
func portable(name string) string {
	if strings.HasPrefix(name, "_") {
		if m := cpuVariant.FindStringSubmatch(name); m != nil {
			name = m[1]
		} else if rest, ok := strings.CutPrefix(name, "_platform_"); ok {
			name = rest
		}
	}
	if name == "memmove" {
		return "memcpy"
	}
	return name
}

// identity returns what matches a function across builds: one with debug
// symbols shows glibc's internal aliases, and a stripped one shows guesses.
func identity(name string) string {
	symbol := record.Symbol(name)
	if _, nameless := symbol.Nameless(); nameless {
		return name
	}
	name = strings.TrimPrefix(symbol.Bare(), "__GI_")
	return portable(strings.TrimPrefix(name, "__libc_"))
}

// Rewrite replaces a regular expression, which Go and JavaScript read alike.
type Rewrite struct {
	Pattern string `json:"pattern"`
	With    string `json:"with"`
}

// NameRewrites, applied in order, give a function's identity from its name in any build. They
// are for a page's script, which has to recognise what is pasted from perf.
func NameRewrites() []Rewrite {
	return []Rewrite{
		{decoration.String(), ""},
		{`\?$`, ""},
		{`^(__GI_)?(__libc_)?`, ""},
		{cpuVariant.String(), "$1"},
		{`^_platform_`, ""},
		{`^memmove$`, "memcpy"},
	}
}

// moduleName returns the file's name without its directory.
func moduleName(path string) string {
	path = strings.TrimSuffix(path, " (deleted)")
	if path == "//anon" {
		return path
	}
	return path[strings.LastIndexByte(path, '/')+1:]
}
