package sqlscript

import (
	"cmp"
	"regexp"
	"strings"

	"splab/lab/internal/record"
)

var (
	databaseName   = regexp.MustCompile(`(?i)^create\s+database\s+(?::?"(?:[^"]|"")*"|\S+)(?:\s+with\b)?`)
	databaseOption = regexp.MustCompile(`(\w+)\s*=?\s*(?:'((?:[^']|'')*)'|"([^"]*)"|(:\S+)|([\w.-]+))`)
)

// Locale is the one that a CREATE DATABASE asks for. It is zero for any other piece.
func (p Piece) Locale() record.Locale {
	if !p.Begins("create", "database") {
		return record.Locale{}
	}
	options := map[string]string{}
	for _, m := range databaseOption.FindAllStringSubmatch(databaseName.ReplaceAllString(p.Text, ""), -1) {
		if !strings.EqualFold(m[5], "default") {
			options[strings.ToLower(m[1])] = strings.ReplaceAll(m[2], "''", "'") + m[3] + m[5]
		}
	}
	locale := record.Locale{
		Encoding: options["encoding"],
		Collate:  cmp.Or(options["lc_collate"], options["locale"]),
		CType:    cmp.Or(options["lc_ctype"], options["locale"]),
		ICURules: options["icu_rules"],
	}
	if provider := strings.ToLower(options["locale_provider"]); provider == "icu" || provider == "builtin" {
		locale.Provider = provider
		locale.OfProvider = cmp.Or(options[provider+"_locale"], options["locale"])
	}
	return locale
}
