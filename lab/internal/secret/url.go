package secret

import (
	"regexp"
	"strings"
)

var (
	// wellFormed is a URL as libpq reads it, in which only the query may have a further @.
	// Its groups are what comes before the password, and what comes after it.
	wellFormed = regexp.MustCompile(`(?s)^(.*?://(?:[^:@/]*))(?::[^@/]*)?(@` + afterUser + `)$`)
	withNoUser = regexp.MustCompile(`(?s)^.*?://(?:` + hosts + `/[^@?]*\?` + query + `)$`)

	queryPassword = regexp.MustCompile(`(?i)([?&])(ssl)?password=[^&]*&?`)
	// upToLastAt is for other URLs, as people forget to escape @ and / in passwords.
	upToLastAt = regexp.MustCompile(`(?s)(://[^:/?]*):.*@`)
)

const (
	host      = `(?:\[[^\]]*\]|[^:@/?,]*)(?::\d*)?`
	hosts     = host + `(?:,` + host + `)*`
	query     = `(?:\w+=[^&]*&?)*`
	afterUser = hosts + `(?:/[^@?]*)?(?:\?` + query + `)?`
)

// WithoutPassword removes the passwords from a URL, or from an argument that ends in one. A URL
// that libpq accepts still names the same server, user and database.
func WithoutPassword(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	for queryPassword.MatchString(text) {
		text = strings.TrimRight(queryPassword.ReplaceAllString(text, "$1"), "?&")
	}
	switch {
	case withNoUser.MatchString(text):
		return text
	case wellFormed.MatchString(text):
		return wellFormed.ReplaceAllString(text, "$1$2")
	}
	return upToLastAt.ReplaceAllString(text, "$1@")
}
