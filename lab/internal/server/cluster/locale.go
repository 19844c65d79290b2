package cluster

import (
	"cmp"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// LocaleOptions gives those of CREATE DATABASE, as a server of that major version takes them.
func LocaleOptions(l record.Locale, major int) string {
	const firstWithProviders = 15
	var options string
	add := func(option, value string) {
		if value != "" {
			options += " " + option + " " + wire.Literal(value)
		}
	}
	add("encoding", l.Encoding)
	add("lc_collate", l.Collate)
	add("lc_ctype", l.CType)
	if l.Provider != "" || l.Collate != "" && major >= firstWithProviders {
		add("locale_provider", cmp.Or(l.Provider, "libc"))
	}
	add(l.Provider+"_locale", l.OfProvider)
	add("icu_rules", l.ICURules)
	return options
}
