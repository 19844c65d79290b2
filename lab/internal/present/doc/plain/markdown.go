package plain

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"splab/lab/internal/present/doc"
)

// Markdown writes d as GitHub Flavored Markdown.
func Markdown(w io.Writer, d doc.Doc) error {
	var parts []string
	if d.Title != "" {
		parts = append(parts, "# "+literal(d.Title))
	}
	if d.Subtitle != "" {
		parts = append(parts, literal(d.Subtitle))
	}
	for _, s := range d.Sections {
		blocks, err := markdownBlocks(linear(s.Blocks))
		if err != nil {
			return err
		}
		if (len(blocks) > 0 || d.Article) && s.Title != "" {
			parts = append(parts, "## "+literal(s.Title))
		}
		parts = append(parts, blocks...)
	}
	if len(parts) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n\n")+"\n")
	return err
}

func markdownBlocks(blocks []doc.Block) ([]string, error) {
	var parts []string
	for _, b := range blocks {
		part, err := markdownBlock(b)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func markdownBlock(b doc.Block) (string, error) {
	var lines []string
	switch b := b.(type) {
	case doc.Lead:
		return strong(literal(b.String())), nil
	case doc.Paragraph:
		return literal(string(b)), nil
	case doc.Note:
		return "*" + literal(string(b)) + "*", nil
	case doc.Reference:
		return markdownBlock(doc.Note(b.Text))
	case doc.Excerpts:
		var parts []string
		for _, l := range b {
			parts = append(parts, literal(l.Caption)+":", fence(l.Language, l.Code))
		}
		return strings.Join(parts, "\n\n"), nil
	case doc.Alert:
		summary, detail, found := strings.Cut(string(b), "\n")
		lines = []string{"> " + strong(literal(summary))}
		if found {
			lines = append(lines, "", fence("", detail))
		}
	case doc.List:
		for _, item := range b {
			lines = append(lines, "- "+literal(item))
		}
	case doc.Facts:
		for _, f := range b {
			lines = append(lines, "- "+strong(literal(f.Name)+":")+" "+literal(f.Value))
		}
	case doc.Command:
		return fence("sh", string(b)), nil
	case doc.Listing:
		return strings.TrimLeft(literal(b.Caption)+"\n\n"+fence(b.Language, b.Code), "\n"), nil
	case doc.Prose:
		return notAList(strings.TrimSpace(Inline(b))), nil
	case doc.Heading:
		return "### " + literal(string(b)), nil
	case doc.Items:
		return markdownItems(b)
	case doc.Aside:
		return markdownNested(b, "> ", "> ")
	case doc.Checklist:
		return markdownTable(b.Table())
	case doc.Table:
		return markdownTable(b)
	}
	return strings.Join(lines, "\n"), nil
}

func markdownTable(t doc.Table) (string, error) {
	// A renderer would drop the spaces that make a bar float.
	floating := slices.ContainsFunc(t.Rows, func(row doc.Row) bool {
		return slices.ContainsFunc(row.Cells, func(c doc.Cell) bool {
			return c.Bar != nil && c.Bar.From != 0
		})
	})
	var align tw.Alignment
	var headings []string
	var shown []int
	for i, c := range t.Columns {
		if c.Kind != doc.Bars || !floating {
			shown = append(shown, i)
			align = append(align, alignment(c))
			headings = append(headings, literal(c.Title))
		}
	}
	var out strings.Builder
	table := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(renderer.NewMarkdown()),
		tablewriter.WithAlignment(align),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
	)
	table.Header(headings)
	for _, row := range t.Rows {
		var cells []string
		for _, i := range shown {
			cell := row.Cells[i]
			s := strings.Repeat("&emsp;", cell.Indent) + literal(cell.Text)
			switch {
			case cell.Bar != nil:
				s = literal(bar(*cell.Bar, 16, false))
			case cell.Prose != nil:
				s = codePipe.ReplaceAllString(Inline(cell.Prose), `\|`)
			case row.Strong:
				s = strong(s)
			}
			cells = append(cells, s)
		}
		if err := table.Append(cells); err != nil {
			return "", err
		}
	}
	err := table.Render()
	return strings.TrimRight(out.String(), "\n"), err
}

func strong(s string) string {
	if s == "" {
		return ""
	}
	return "**" + s + "**"
}

var (
	// An underscore between letters or digits is no emphasis, so spi_norm stays readable.
	markup     = regexp.MustCompile("[\\\\`*\\[\\]<>|~&$#]|\\b_+|_+\\b")
	listMarker = regexp.MustCompile(`^(\d*)([.)]( |$)|[-+=]( |$|[-=]))`)
	backticks  = regexp.MustCompile("`+")
	// A bar ends a table's cell even within code, where it is not escaped yet.
	codePipe = regexp.MustCompile(`\\?\|`)
)

// literal escapes s so that Markdown shows it as it is, on one line.
func literal(s string) string { return notAList(escapeMarkup(strings.TrimSpace(printable(s)))) }

func escapeMarkup(s string) string {
	return markup.ReplaceAllStringFunc(s, func(m string) string {
		return `\` + strings.Join(strings.Split(m, ""), `\`)
	})
}

// notAList keeps the start of a line from being read as a list's marker or a rule.
func notAList(line string) string { return listMarker.ReplaceAllString(line, `$1\$2`) }

// backticksAround is a run of at least so many that nothing in code can close.
func backticksAround(code string, least int) string {
	for _, run := range backticks.FindAllString(code, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// fence makes a code block.
func fence(language, code string) string {
	marks := backticksAround(code, 3)
	lines := strings.Split(code, "\n")
	for i, line := range lines {
		lines[i] = printable(strings.ReplaceAll(line, "\t", "    "))
	}
	return marks + language + "\n" + strings.Join(lines, "\n") + "\n" + marks
}
