package record

import "cmp"

// Locale is how a database stores, sorts and classifies text. What is empty is left to the server.
type Locale struct {
	Encoding, Collate, CType string
	// Provider is "icu" or "builtin", or empty for libc. OfProvider is its own name for the locale.
	Provider, OfProvider, ICURules string
}

// String reads "en_US.UTF-8", "de-DE (icu)" or "C, LATIN1".
func (l Locale) String() string {
	text := cmp.Or(l.Collate, l.CType, "C")
	if l.Provider != "" {
		text = l.OfProvider + " (" + l.Provider + ")"
	}
	if l.Encoding != "" && l.Encoding != "UTF8" {
		text += ", " + l.Encoding
	}
	return text
}
