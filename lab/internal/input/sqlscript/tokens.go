package sqlscript

import "strings"

// token is a word, a quoted text or one character of anything else.
type token struct {
	text string
	line int // on which it begins, from 1
	// spaced is set if white space or a comment comes before it.
	spaced bool
}

func (t token) is(words ...string) bool {
	for _, word := range words {
		if strings.EqualFold(t.text, word) {
			return true
		}
	}
	return false
}

// tokensOf leaves out white space and comments. It takes any text: a quote that is never closed is one token.
func tokensOf(sql string) (tokens []token) {
	var l lexer
	spaced := false
	for line := range strings.Lines(sql) {
		l.line++
		for l.rest = line; l.rest != ""; {
			rest, solid, continues := l.rest, l.solid, l.closer != ""
			switch {
			case continues:
				l.quoted()
			case l.comments > 0:
				l.comment()
			default:
				l.token()
			}
			text := rest[:len(rest)-len(l.rest)]
			switch {
			case continues:
				tokens[len(tokens)-1].text += text
			case l.solid != solid:
				tokens = append(tokens, token{text, l.line, spaced})
			}
			spaced = l.solid == solid
		}
	}
	return tokens
}

// oneLine joins tokens as they were written, with one space wherever there was white space or a comment.
func oneLine(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		if t.spaced {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return strings.Join(strings.Fields(text.String()), " ")
}
