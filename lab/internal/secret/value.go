package secret

import (
	"regexp"
	"strings"
)

// This file finds where the value of a secret begins and ends.

// value is a part of a text: a secret without its quotes, or the name of the psql variable that holds one.
type value struct {
	start, end int
	isVariable bool
	// quote is what must be put around Hidden, if the secret was written without any.
	quote string
}

var (
	variable     = regexp.MustCompile(`^:['"]?([\w\pL]+)['"]?`)
	dollarQuote  = regexp.MustCompile(`^\$(?:[\pL_][\pL\w]*)?\$`)
	openingQuote = regexp.MustCompile(`^([eE]|[uU]&)?('+)`)
	// concatenation leads from the end of a string to the next operand of ||.
	concatenation = regexp.MustCompile(`(?i)^'+\s*\|\|\s*(?:quote_literal\s*\(\s*)?`)
	placeholder   = regexp.MustCompile(`^'*(%[sL])(?:$|[\s');,@&])`)
	placeholders  = regexp.MustCompile(`%[%sIL]`)
	formatCall    = regexp.MustCompile(`(?i)\bformat\s*\(\s*`)
	// plainConnValue ends where the string that holds the connection string does.
	plainConnValue = regexp.MustCompile(`^(?:\\.|[^\s'])*`)
	bareWord       = regexp.MustCompile(`^(?:"[^"]*"|[\pL\w.]+)`)
	endOfString    = regexp.MustCompile(`^'(?:\s*,\s*|[\s;)]|$)`)
	closingDollars = regexp.MustCompile(`\$\w*\$[,;)]*$`)
)

// readValue reads the SQL string or the psql variable at that offset. next is the offset after
// it, or negative if there is neither. A string that is cut short lasts to the end of the text.
func readValue(text string, at int) (v value, next int) {
	rest := text[at:]
	if m := variable.FindStringSubmatchIndex(rest); m != nil {
		return value{start: at + m[2], end: at + m[3], isVariable: true}, at + m[1]
	}
	if tag := dollarQuote.FindString(rest); tag != "" {
		content, _, _ := strings.Cut(rest[len(tag):], tag)
		v = value{start: at + len(tag), end: at + len(tag) + len(content)}
		return v, min(len(text), v.end+len(tag))
	}
	m := openingQuote.FindStringSubmatch(rest)
	if m == nil {
		return value{}, -1
	}
	// Each string that this one is within has doubled its quotes.
	quote := len(m[2]) & -len(m[2])
	v.start = at + len(m[1]) + quote
	if after := text[v.start:]; quote > 1 && (after == "" || strings.ContainsAny(after[:1], " \n;,)")) {
		return value{start: v.start, end: v.start}, v.start // the empty string
	}
	for v.end = v.start; v.end < len(text); v.end++ {
		quotes := len(text[v.end:]) - len(strings.TrimLeft(text[v.end:], "'"))
		switch {
		case text[v.end] == '\\' && strings.EqualFold(m[1], "e"):
			v.end++
		case quotes%(2*quote) >= quote:
			v.end += quotes - quotes%(2*quote)
			return v, v.end + quote
		case quotes > 0:
			v.end += quotes - 1
		}
	}
	v.end = len(text)
	return v, len(text)
}

// sqlValue returns the secret that SQL gives at that offset.
func sqlValue(text string, at int) []value {
	if computed, is := computedAt(text, at); is {
		return computed
	}
	return operandAt(text, at)
}

// operandAt returns the string or the psql variable at that offset, if there is one.
func operandAt(text string, at int) []value {
	if v, next := readValue(text, at); next >= 0 {
		return []value{v}
	}
	return nil
}

// settingValue is sqlValue for a setting. SET also takes a word without quotes.
func settingValue(text string, at int, ofSet bool) []value {
	word := bareWord.FindString(text[at:])
	found := sqlValue(text, at)
	if found != nil || !ofSet || word == "" || strings.EqualFold(word, "default") {
		return found
	}
	return []value{{start: at, end: at + len(word), quote: `"`}}
}

// connValue returns the secret that a connection string gives at that offset, up to any separator.
func connValue(text string, at int, separator string) []value {
	if computed, is := computedAt(text, at); is {
		return computed
	}
	if end := endOfString.FindString(text[at:]); end != "" { // as in concat('password=', 'x')
		return operandAt(text, at+len(end))
	}
	if strings.HasPrefix(text[at:], "'") {
		return sqlValue(text, at)
	}
	plain, _, _ := strings.Cut(plainConnValue.FindString(text[at:]), separator)
	if plain = closingDollars.ReplaceAllString(plain, ""); plain == "%" { // a pattern for LIKE
		return nil
	}
	return []value{{start: at, end: at + len(plain)}}
}

// givenAs returns v, unless it only stands for a value that is filled in.
func givenAs(text string, v value) []value {
	if computed, is := computedAt(text, v.start); is && !v.isVariable {
		return computed
	}
	return []value{v}
}

// computedAt reports whether || or format() fills in the secret at that offset. It returns the
// operand that does so, if that is a string or a psql variable.
func computedAt(text string, at int) (operand []value, is bool) {
	if joined := concatenation.FindString(text[at:]); joined != "" {
		at += len(joined)
	} else if m := placeholder.FindStringSubmatchIndex(text[at:]); m != nil {
		at = formatArgument(text, at+m[2])
	} else {
		return nil, false
	}
	return operandAt(text, at), true
}

// formatArgument returns the offset of the argument of format() that fills the placeholder at
// that offset, or the length of the text.
func formatArgument(text string, placeholder int) int {
	from := max(0, placeholder-farthest)
	calls := formatCall.FindAllStringIndex(text[from:placeholder], -1)
	if calls == nil {
		return len(text)
	}
	template, at := readValue(text, from+calls[len(calls)-1][1])
	if at < placeholder || template.start > placeholder {
		return len(text)
	}
	commas := 1
	for _, earlier := range placeholders.FindAllString(text[template.start:placeholder], -1) {
		if earlier != "%%" {
			commas++
		}
	}
	for depth := 0; at < len(text) && depth >= 0; at++ {
		switch c := text[at]; {
		case c == ',' && depth == 0:
			if commas--; commas == 0 {
				return len(text) - len(strings.TrimLeft(text[at+1:], " \t\n"))
			}
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '\'':
			_, next := readValue(text, at)
			at = next - 1
		}
	}
	return len(text)
}
