package wire

import (
	"regexp"
	"strings"
)

var (
	queryPassword = regexp.MustCompile(`(?i)([?&])(ssl)?password=[^&]*&?`)
	// This takes all up to the last @, as people forget to escape @ and / in passwords.
	userPassword = regexp.MustCompile(`(?s)(://[^:/?]*):.*@`)
)

// Redact removes the passwords from a URL, or from an argument that ends in one.
func Redact(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	for queryPassword.MatchString(text) {
		text = strings.TrimRight(queryPassword.ReplaceAllString(text, "$1"), "?&")
	}
	return userPassword.ReplaceAllString(text, "$1@")
}
