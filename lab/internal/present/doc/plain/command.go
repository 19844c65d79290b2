package plain

import (
	"fmt"
	"strings"
	"unicode"
)

// foldCommand breaks a POSIX shell command into lines of printable ASCII that,
// pasted together, run the same command. It prefers to break before an option.
func foldCommand(command string, limit int) []string {
	const indent, continued = "    ", ` \`
	var lines []string
	line := indent
	words := shellWords(command)
	for i, word := range words {
		need := len(strings.Join(word, ""))
		if i+1 < len(words) && word[0] == "-" && words[i+1][0] != "-" {
			need += 1 + len(strings.Join(words[i+1], ""))
		}
		if i > 0 && len(line)+1+need+len(continued) > limit {
			lines, line = append(lines, line+continued), indent+indent
		} else if i > 0 {
			line += " "
		}
		quoted := false
		for _, piece := range word {
			if piece == "\n" {
				lines, line = append(lines, line), ""
				continue
			}
			// Within a word, a backslash only continues the line outside single
			// quotes, and the next line cannot be indented.
			if len(line)+len(piece)+len(`'`+continued) > limit && len(line) > 2*len(indent) {
				if quoted {
					lines, line = append(lines, line+`'\`), "'"
				} else {
					lines, line = append(lines, line+`\`), ""
				}
			}
			line += piece
			quoted = quoted != (piece == "'")
		}
	}
	return append(lines, line)
}

// shellWords splits a command into words, and each word into the pieces that
// a line may be broken between. A piece that is "'" opens or closes a quote.
func shellWords(command string) [][]string {
	var words [][]string
	var word []string
	var quote rune
	escaped := false
	for _, r := range command + " " {
		piece := string(r)
		switch {
		case escaped:
			word[len(word)-1] += piece
			escaped = false
			continue
		case r == ' ' && quote == 0:
			if len(word) > 0 {
				words, word = append(words, word), nil
			}
			continue
		case r == '\\' && quote != '\'':
			escaped = true
		case r == '\'' && quote == '"':
			piece = `'""` // the same character, but not a piece that opens a quote
		case (r == '\'' || r == '"') && quote == 0:
			quote = r
		case r == quote:
			quote = 0
		case r == '\n': // stays, as $(...) would drop it
		case r > unicode.MaxASCII || unicode.IsControl(r):
			piece = spell(piece, quote)
		}
		word = append(word, piece)
	}
	if len(word) > 0 { // a quote was never closed
		words = append(words, word)
	}
	return words
}

// spell has printf produce a character that mail must not carry.
func spell(char string, quote rune) string {
	var octal strings.Builder
	for _, b := range []byte(char) {
		fmt.Fprintf(&octal, `\%03o`, b)
	}
	s := `$(printf '` + octal.String() + `')`
	switch quote {
	case '"':
		return s
	case '\'':
		return `'"` + s + `"'`
	}
	return `"` + s + `"`
}
