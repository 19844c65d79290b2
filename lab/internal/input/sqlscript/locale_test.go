package sqlscript

import (
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func localeOf(options string) record.Locale {
	return Piece{Text: "CREATE DATABASE " + options, Words: Words{"create", "database"}}.Locale()
}

func TestLocale(t *testing.T) {
	const dumped = `"locale x" WITH TEMPLATE = template0 ENCODING = 'UTF8' `
	for options, want := range map[string]record.Locale{
		dumped + "LOCALE_PROVIDER = libc LOCALE = 'en_US.UTF-8'": {
			Encoding: "UTF8", Collate: "en_US.UTF-8", CType: "en_US.UTF-8",
		},
		dumped + "LOCALE_PROVIDER = icu LC_COLLATE = 'C' LC_CTYPE = 'C.UTF-8' ICU_LOCALE = 'de-DE'": {
			Encoding: "UTF8", Collate: "C", CType: "C.UTF-8", Provider: "icu", OfProvider: "de-DE",
		},
		`shop owner me lc_collate "tr_TR" encoding default`: {Collate: "tr_TR"},
		"shop": {},
	} {
		if got := localeOf(options); got != want {
			t.Errorf("%s: got %#v", options, got)
		}
	}
}

func FuzzLocale(f *testing.F) {
	f.Add("d locale 'it''s' encoding = 6")
	f.Fuzz(func(t *testing.T, options string) {
		if got := localeOf(options).Collate; !strings.Contains(strings.ReplaceAll(options, "'", ""),
			strings.ReplaceAll(got, "'", "")) {
			t.Errorf("%q gave the collation %q", options, got)
		}
	})
}
