package lesson

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"splab/lab/internal/fault"
)

const (
	formatText     = "text"
	formatMarkdown = "markdown"
	formatHTML     = "html"
)

// Formats are the forms that a lesson can take.
var Formats = []string{formatText, formatMarkdown, formatHTML}

// CheckFormat refuses what is not among Formats.
func CheckFormat(format string) error {
	if !slices.Contains(Formats, format) {
		return fault.Inputf("a lesson has no format %q; %s", format, fault.Suggest(format, Formats))
	}
	return nil
}

// converter leaves out any raw HTML.
var converter = goldmark.New(goldmark.WithExtensions(extension.Table))

//go:embed handout.html
var pageText string

var page = template.Must(template.New("handout").Parse(pageText))

func writeHandout(w io.Writer, format, title, markdown string) error {
	if format == formatMarkdown {
		_, err := io.WriteString(w, squeeze(markdown))
		return err
	}
	var body bytes.Buffer
	if err := converter.Convert([]byte(markdown), &body); err != nil {
		return err
	}
	return page.Execute(w, struct {
		Title string
		Body  template.HTML
	}{title, template.HTML(body.String())})
}

// squeeze takes out the runs of blank lines that actions leave.
func squeeze(markdown string) string {
	lines := slices.CompactFunc(strings.Split(markdown, "\n"), func(a, b string) bool { return a == "" && b == "" })
	return strings.Join(lines, "\n")
}
