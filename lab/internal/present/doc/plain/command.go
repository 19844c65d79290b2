package plain

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"splab/lab/internal/shell"
)

const continued = ` \`

// command breaks one into lines that, pasted together into a POSIX shell, run the same command.
// It prefers to break before an option, and never breaks a word: a long path overhangs the
// margin, and can still be read and copied.
func (p *page) command(command string) []string {
	words, err := shell.Split(command)
	if err != nil { // no splab wrote it
		return wrap(p.clean(command), p.width)
	}
	room := p.width - len(continued)
	spelt := make([]string, len(words))
	for i, word := range words {
		spelt[i] = p.spell(word)
	}

	folded := codeIndent
	column := func() int { return width(folded[strings.LastIndexByte(folded, '\n')+1:]) }
	for i := range words {
		need := width(spelt[i])
		if i+1 < len(words) && isOption(words[i]) && !isOption(words[i+1]) {
			need += 1 + width(spelt[i+1])
		}
		if i > 0 && column()+1+need > room {
			indent := min(2*len(codeIndent), max(0, room-width(spelt[i])))
			folded += continued + "\n" + strings.Repeat(" ", indent)
		} else if i > 0 {
			folded += " "
		}
		folded += spelt[i]
	}
	return strings.Split(folded, "\n")
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

// spell quotes a word in characters that the page can carry.
func (p *page) spell(word string) string {
	at := strings.IndexFunc(word, func(r rune) bool { return p.clean(string(r)) != string(r) })
	if at < 0 {
		return shell.Join(word)
	}
	_, size := utf8.DecodeRuneInString(word[at:])
	spelt := withPrintf(word[at : at+size])
	if at > 0 {
		spelt = p.spell(word[:at]) + spelt
	}
	if rest := word[at+size:]; rest != "" {
		spelt += p.spell(rest)
	}
	return spelt
}

// withPrintf has the shell produce a character.
func withPrintf(char string) string {
	if char == "\n" {
		return "'\n'" // as it is, since $(...) would drop it
	}
	var octal strings.Builder
	for _, b := range []byte(char) {
		fmt.Fprintf(&octal, `\%03o`, b)
	}
	return `"$(printf '` + octal.String() + `')"`
}
