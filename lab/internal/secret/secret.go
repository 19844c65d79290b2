// Package secret finds passwords and keys in SQL, psql's commands, connection strings and URLs.
// All that splab saves for others to read, or shows to them, passes through it.
//
// The text may be a whole script, one line of a function, or a message that quotes a statement.
// So a secret is known by the words just before it, and not by parsing from the start:
//
//	PASSWORD 'x'                        of a role, or as an option of a server or a user mapping
//	host=h password=x, postgres://u:x@  in a connection string, as dblink and subscriptions take
//	SET app.jwt_secret = 'x'            a setting whose name says that it is one
//
// A column that is named password is data, and a statement about it stays as it is.
package secret

import (
	"regexp"
	"slices"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "********"

const words = `(?:password|passwd|passphrase|pwd|secret|token|credentials?|` +
	`(?:api|access|account|private|secret|encryption|signing|master|license)_?key)`

// cues has a part of each of words, of userMapping and of inURL, in lower case.
var cues = []string{"pass", "pwd", "secret", "token", "credential", "key", "mapping", "://"}

var (
	secretWord  = regexp.MustCompile(`(?i)` + words + `\b`)
	secretName  = regexp.MustCompile(`(?i)^(?:\w*password|.+\..*` + words + `)$`)
	userMapping = regexp.MustCompile(`(?i)user\s+mapping\b[^;]*?\boptions\s*\(`)
	// mappingOption leads to an option's value, from the parenthesis or from the value before it.
	mappingOption = regexp.MustCompile(`(?i)^(?:\s*,|\s*drop\s+\w+)*\s*(?:(?:add|set)\s+)?"?(\w+)"?\s*`)
	inURL         = regexp.MustCompile(`://[\w.%~+-]*:([^\s'"]+)@[\w\[/%:]`)
	portAndPath   = regexp.MustCompile(`^\d+(?:,[^/]*)?/`)
	comment       = regexp.MustCompile(`--.*|/\*.*?\*/`)

	// These match the text before a secret word, up to the start of its name.
	inRoleOrOptions = regexp.MustCompile(
		`(?i)(?:(?:create|alter)\s+(?:role|user|group)\b|\boptions\s*\()[^;]*[\s(,"]$`)
	beginsLine = regexp.MustCompile(`(?i)(?:^|\n)\s*(?:(?:with|login|encrypted)\s+)*$`)
	afterSet   = regexp.MustCompile(`(?i)(?:\bset\s+(?:session\s+|local\s+)?"?|set_config\s*\(\s*e?'+)$`)
	// In a connection string, only other keys with their values stand between a quote and the password.
	// SQL would have a comma or a keyword there. ODBC's keys are separated by semicolons.
	inConnString = regexp.MustCompile(`(?:'|\$\w*\$)\s*(?:\w+ *= *(?:[^\s';]*[^\s';,])?\s+)*$`)
	inODBCString = regexp.MustCompile(`'(?:[\w ]+=[^';]*;\s*)+$`)
	inURLQuery   = regexp.MustCompile(`://[^\s']*[?&]$`)

	// These match the text after a secret word, up to its value.
	toOptionValue  = regexp.MustCompile(`^"?(?:\s|/\*.*?\*/|--.*\n)*`)
	toSettingValue = regexp.MustCompile(`(?i)^(?:"?\s*=|"?\s+to\b|'+\s*,)\s*`)
	toConnValue    = regexp.MustCompile(`^ *= *`)
)

// farthest is how far before a secret word its statement may begin.
const farthest = 1000

// IsName reports whether a setting or a parameter of that name holds a secret.
func IsName(name string) bool { return secretName.MatchString(name) }

// mayHaveSecret spares most texts the regular expressions, which take far longer. It goes through
// upper case because those patterns also take the long s (U+017F) for an s.
func mayHaveSecret(text string) bool {
	text = strings.ToLower(strings.ToUpper(text))
	return slices.ContainsFunc(cues, func(cue string) bool { return strings.Contains(text, cue) })
}

// find returns the secrets in text. They may overlap.
func find(text string) []value {
	if !mayHaveSecret(text) {
		return nil
	}
	var found []value
	for _, word := range secretWord.FindAllStringIndex(text, -1) {
		found = append(found, afterWord(text, word[0], word[1])...)
	}
	for _, options := range userMapping.FindAllStringIndex(text, -1) {
		found = append(found, inUserMapping(text, options[1])...)
	}
	for _, m := range inURL.FindAllStringSubmatchIndex(text, -1) {
		if !portAndPath.MatchString(text[m[2]:m[3]]) {
			found = append(found, givenAs(text, value{start: m[2], end: m[3]})...)
		}
	}
	return found
}

// afterWord returns the secret that the word from start to end introduces, if it introduces one.
func afterWord(text string, start, end int) []value {
	start = len(strings.TrimRightFunc(text[:start], isInName))
	name := strings.ToLower(text[start:end])
	before := text[max(0, start-farthest):start]
	skip := func(separator *regexp.Regexp) int { return end + len(separator.FindString(text[end:])) }

	if at := skip(toSettingValue); at > end && strings.Contains(name, ".") && afterSet.MatchString(before) {
		return settingValue(text, at, !strings.HasSuffix(before, "'"))
	}
	if at := skip(toConnValue); at > end && (strings.HasSuffix(name, "password") || name == "pwd") {
		switch {
		case inURLQuery.MatchString(before):
			return connValue(text, at, "&")
		case inODBCString.MatchString(before):
			return connValue(text, at, ";")
		case inConnString.MatchString(before):
			return connValue(text, at, " ")
		}
	}
	// The text may be one line of a statement. In a message such as 'wrong password ' || name,
	// the quote after the word is a closing one.
	at := skip(toOptionValue)
	if inRoleOrOptions.MatchString(before) ||
		inRoleOrOptions.MatchString(comment.ReplaceAllString(before, " ")) ||
		name == "password" && at > end && beginsLine.MatchString(before) {
		return sqlValue(text, at)
	}
	return nil
}

func isInName(r rune) bool {
	return r == '_' || r == '.' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// inUserMapping returns the values of the options that begin at that offset, but for the user's name.
func inUserMapping(text string, at int) []value {
	var found []value
	for {
		option := mappingOption.FindStringSubmatch(text[at:])
		if option == nil {
			return found
		}
		v, next := readValue(text, at+len(option[0]))
		if next < 0 {
			return found
		}
		if !slices.Contains([]string{"user", "username", "password_required"}, strings.ToLower(option[1])) {
			found = append(found, givenAs(text, v)...)
		}
		at = next
	}
}

// Hide replaces each secret in text by Hidden. SQL stays valid.
func Hide(text string) string {
	found := find(text)
	slices.SortFunc(found, func(a, b value) int { return a.start - b.start })
	var hidden strings.Builder
	done := 0
	for _, v := range found {
		if v.isVariable || v.start >= v.end {
			continue
		}
		if v.start >= done {
			hidden.WriteString(text[done:v.start] + v.quote + Hidden + v.quote)
		}
		done = max(done, v.end)
	}
	if done == 0 {
		return text
	}
	return hidden.String() + text[done:]
}

// Sources returns what gives the secrets of a statement: the names of psql variables, and the
// values that are written out.
func Sources(sql string) (variables, values []string) {
	for _, v := range find(sql) {
		if v.isVariable {
			variables = append(variables, sql[v.start:v.end])
		} else {
			values = append(values, sql[v.start:v.end])
		}
	}
	return variables, values
}
