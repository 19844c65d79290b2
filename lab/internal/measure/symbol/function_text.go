package symbol

import (
	"bytes"
	"strings"

	"splab/lab/internal/record"
)

// noteFunction keeps the source of a frame's function with the profile. It follows annotation.note,
// which reads the file.
func (a *annotation) noteFunction(frame sourceFrame, file record.SourceFile) {
	key := [2]string{frame.function, file.Name}
	if a.listed[key] {
		return
	}
	lines := a.texts[frame.file]
	from, to, found := functionAround(lines, int(frame.line)-1)
	if !found {
		return
	}
	a.listed[key] = true
	record.NoteFunctionText(a.profile, record.FunctionText{
		Name: frame.function, InC: true, File: file.Name, FileLine: from + 1,
		Text: strings.ToValidUTF8(string(bytes.Join(lines[from:to], []byte("\n"))), "?"),
	})
}

// functionAround gives the bounds of the function that has lines[at]. It goes by the layout that nearly
// all C has: the brace that closes a function begins its line, and the line before the function's
// heading is blank or ends something else.
func functionAround(lines [][]byte, at int) (from, to int, found bool) {
	if at < 0 || at >= len(lines) {
		return 0, 0, false
	}
	isOutermost := func(line []byte) bool { return len(line) > 0 && line[0] != ' ' && line[0] != '\t' }
	closes := func(line []byte) bool {
		return isOutermost(line) && (line[0] == '}' || bytes.HasSuffix(bytes.TrimSpace(line), []byte("}")))
	}
	for to = at; !closes(lines[to]); to++ {
		if to+1 == len(lines) {
			return 0, 0, false
		}
	}
	// The brace that opens the function is the last before its end that is on an unindented line.
	heading := at
	for i := to; i >= 0 && (i == to || !closes(lines[i])); i-- {
		if isOutermost(lines[i]) && lines[i][0] != '#' && bytes.ContainsRune(lines[i], '{') {
			heading = min(at, i)
			break
		}
	}
	for from = heading; from > 0 && continuesHeading(lines[from-1]); {
		from--
	}
	return from, to + 1, true
}

// continuesHeading reports whether the line before a function's brace, or before its name, is a part of it.
func continuesHeading(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && line[0] != '#' && !bytes.HasPrefix(line, []byte("//")) &&
		!bytes.ContainsAny(line[len(line)-1:], ";}/")
}
