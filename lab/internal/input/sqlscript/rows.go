package sqlscript

import (
	"bytes"
	"regexp"
	"strings"
)

// This file reads the rows that follow a COPY FROM stdin.

var namesCSV = regexp.MustCompile(`(?i)\bcsv\b`)

// withoutCR ends each of some rows with LF. If quotesKeepCR is set, a CR within quotes stays;
// inQuotes says whether the rows begin within some, and is moved on to their end.
func withoutCR(lines []byte, quotesKeepCR bool, inQuotes *bool) string {
	text := string(lines) + "\n"
	if !quotesKeepCR {
		return strings.ReplaceAll(text, "\r\n", "\n")
	}
	parts := strings.Split(text, `"`)
	for i := range parts {
		if i > 0 {
			*inQuotes = !*inQuotes
		}
		if !*inQuotes {
			parts[i] = strings.ReplaceAll(parts[i], "\r\n", "\n")
		}
	}
	return strings.Join(parts, `"`)
}

// rows reads the lines after this one, up to \. or the end of the file.
func (f *file) rows(isCSV bool) error {
	const marker = `\.`
	f.lines.Until = marker
	defer func() { f.lines.Until = "" }()
	quotesKeepCR := isCSV && !bytes.HasSuffix(f.lines.Bytes(), []byte("\r"))
	inQuotes := false
	for f.lines.Scan() {
		lines := f.lines.Bytes()
		f.line += bytes.Count(lines, []byte("\n")) + 1
		if bytes.HasPrefix(lines, []byte(marker)) && string(bytes.TrimSpace(lines)) == marker {
			break
		}
		if f.WithoutRows {
			continue
		}
		if err := f.emit(Piece{Kind: Rows, Text: withoutCR(lines, quotesKeepCR, &inQuotes)}); err != nil {
			return err
		}
	}
	if f.lines.Err() != nil {
		f.quit = true // so that rows which are cut short are not ended
		return nil
	}
	return f.emit(Piece{Kind: Rows, Ended: true})
}
