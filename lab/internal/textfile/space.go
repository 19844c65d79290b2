package textfile

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Mail programs and web pages turn spaces into others, such as U+00A0, which a server
// takes for letters. A byte order mark in the middle comes of joining two files.
// Readers take these for spaces where that cannot change data, and else name them.

// OddSpaceAdvice follows "this has", in an error about text with an odd space.
const OddSpaceAdvice = "no-break spaces (U+00A0) or the like, as mail programs write; " +
	"replace them with spaces"

// IsOddSpace reports whether r looks like a space, or like nothing, but is not ASCII.
func IsOddSpace(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.Is(unicode.Zs, r) || r == '\u200B' || r == '\uFEFF')
}

// HasOddSpace reports whether text has one.
func HasOddSpace(text string) bool { return strings.ContainsFunc(text, IsOddSpace) }

// LeadingOddSpace is the length in bytes of the one that text starts with, or zero.
func LeadingOddSpace(text string) int {
	if r, size := utf8.DecodeRuneInString(text); IsOddSpace(r) {
		return size
	}
	return 0
}

// PlainSpaces returns line with a space for each odd one.
func PlainSpaces(line []byte) []byte {
	if !slices.ContainsFunc(line, func(c byte) bool { return c >= utf8.RuneSelf }) {
		return line // as nearly every line of a large profile is
	}
	return bytes.Map(func(r rune) rune {
		if IsOddSpace(r) {
			return ' '
		}
		return r
	}, line)
}
