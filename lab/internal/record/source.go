package record

import (
	"encoding/json"

	"github.com/google/pprof/profile"
)

// SourceFile is a file that a build was compiled from.
type SourceFile struct {
	// Name is its path from the top of its tree.
	Name string
	// Text is nil for one that the server's build generated.
	Text []byte
	// InExtension is false for the server's own.
	InExtension bool
}

// Line is a line of C, named as a profile's functions name their files.
type Line struct {
	File   string `json:"file"`
	Number int64  `json:"line"`
}

// SourceLine is what a profile keeps of a line, so that it can be shown without the sources.
type SourceLine struct {
	Line
	Text        string `json:"text"`
	InExtension bool   `json:"in_extension,omitempty"`
}

// sourceComment is followed by JSON. pprof prints no comment that begins with #.
const sourceComment = "#source: "

// NoteSourceLine keeps a line with the profile.
func NoteSourceLine(p *profile.Profile, line SourceLine) {
	addJSONComment(p, sourceComment, line)
}

// SourceLinesOf returns what NoteSourceLine kept.
func SourceLinesOf(p *profile.Profile) map[Line]SourceLine {
	lines := map[Line]SourceLine{}
	for _, text := range comments(p, sourceComment) {
		var line SourceLine
		if json.Unmarshal([]byte(text), &line) == nil {
			lines[line.Line] = line
		}
	}
	return lines
}
