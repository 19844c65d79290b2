package lesson

import (
	"io"
	"slices"

	"splab/lab/internal/fault"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/doc/plain"
	"splab/lab/internal/present/doc/web"
)

const (
	formatText     = "text"
	formatMarkdown = "markdown"
	formatHTML     = "html"
)

// Formats are the forms that a lesson can take.
var Formats = []string{formatText, formatMarkdown, formatHTML}

func checkFormat(format string) error {
	if !slices.Contains(Formats, format) {
		return fault.Inputf("a lesson has no format %q; %s", format, fault.Suggest(format, Formats))
	}
	return nil
}

// writeHandout writes a whole lesson, whose first heading is its title.
func writeHandout(w io.Writer, format string, sections []doc.Section) error {
	d := doc.Doc{Sections: sections, Article: true}
	if len(sections) > 1 {
		d.Title = sections[1].Title
		sections[1].Title = ""
	}
	if format == formatMarkdown {
		return plain.Markdown(w, d)
	}
	return web.Write(w, d)
}
