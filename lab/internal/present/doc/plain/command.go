package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"splab/lab/internal/shell"
)

const (
	commandIndent = "    "
	continued     = ` \`
)

// foldCommand breaks a command into lines of printable ASCII that, pasted together
// into a POSIX shell, run the same command. It prefers to break before an option.
func foldCommand(command string, limit int) []string {
	words, err := shell.Split(command)
	if err != nil { // no splab wrote it
		return wrap(ascii(command), limit)
	}
	room := limit - len(continued)
	spelt := make([][]string, len(words))
	for i, word := range words {
		spelt[i] = pieces(word, room-2*len(commandIndent))
	}
	length := func(i int) int { return len(strings.Join(spelt[i], "")) }

	folded := commandIndent
	column := func() int { return len(folded) - strings.LastIndexByte(folded, '\n') - 1 }
	for i := range words {
		need := length(i)
		if i+1 < len(words) && isOption(words[i]) && !isOption(words[i+1]) {
			need += 1 + length(i+1)
		}
		if i > 0 && column()+1+need > room {
			folded += continued + "\n" + commandIndent + commandIndent
		} else if i > 0 {
			folded += " "
		}
		for _, piece := range spelt[i] {
			if column()+len(piece) > room {
				folded += "\\\n" // within a word, the next line cannot be indented
			}
			folded += piece
		}
	}
	return strings.Split(folded, "\n")
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

// pieces spells a word as parts that are each quoted by themselves, so that a line may be
// broken between any two. None is longer than limit.
func pieces(word string, limit int) []string {
	if at := strings.IndexFunc(word, unfitForMail); at >= 0 {
		_, size := utf8.DecodeRuneInString(word[at:])
		all := []string{spell(word[at : at+size])}
		if at > 0 {
			all = append(pieces(word[:at], limit), all...)
		}
		if rest := word[at+size:]; rest != "" {
			all = append(all, pieces(rest, limit)...)
		}
		return all
	}
	if quoted := shell.Join(word); len(quoted) <= limit {
		return []string{quoted}
	}
	half := len(word) / 2
	return append(pieces(word[:half], limit), pieces(word[half:], limit)...)
}

func unfitForMail(r rune) bool { return r > unicode.MaxASCII || unicode.IsControl(r) }

// spell has printf produce a character that mail must not carry.
func spell(char string) string {
	if char == "\n" {
		return "'\n'" // as it is, since $(...) would drop it
	}
	var octal strings.Builder
	for _, b := range []byte(char) {
		fmt.Fprintf(&octal, `\%03o`, b)
	}
	return `"$(printf '` + octal.String() + `')"`
}
