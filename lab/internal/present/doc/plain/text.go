// Package plain lays a document out as text: for a terminal, for mail, or as Markdown.
package plain

import (
	"fmt"
	"io"
	"strings"

	"splab/lab/internal/present/doc"
)

// Terminal is what text is laid out for.
type Terminal struct {
	Width int // in columns
	Color bool
}

// ReportWidth is the width of a report, whatever the terminal's, so that it reads the
// same when it is pasted.
const ReportWidth = 100

// Text writes d for a terminal.
func Text(w io.Writer, d doc.Doc, t Terminal) error {
	return (&page{width: t.Width, color: t.Color}).write(w, d)
}

// Email writes d in ASCII and 72 columns.
func Email(w io.Writer, d doc.Doc) error {
	return (&page{width: 72, mail: true}).write(w, d)
}

// page collects lines of fixed width.
type page struct {
	width int
	mail  bool
	color bool
	lines []string
}

// ANSI styles.
const (
	bold   = "1"
	dim    = "2"
	italic = "3"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

func (p *page) write(w io.Writer, d doc.Doc) error {
	if d.Title != "" {
		p.prose("", d.Title, bold)
	}
	if d.Subtitle != "" {
		p.prose("", d.Subtitle, dim)
	}
	for _, s := range d.Sections {
		blocks := linear(s.Blocks)
		if len(blocks) == 0 && !d.Article {
			continue
		}
		p.gap()
		if s.Title != "" {
			p.heading(s, p.mail || d.Article)
		}
		for i, b := range blocks {
			if i > 0 && !follows(b, blocks[i-1]) {
				p.gap()
			}
			if err := p.block(b); err != nil {
				return err
			}
		}
	}
	if len(p.lines) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(p.lines, "\n")+"\n")
	return err
}

// follows reports whether a block needs no empty line after the one before.
func follows(b, before doc.Block) bool {
	_, afterLead := before.(doc.Lead)
	_, afterTable := before.(doc.Table)
	_, afterCommand := before.(doc.Command)
	_, afterParagraph := before.(doc.Paragraph)
	switch b.(type) {
	case doc.List:
		return afterLead || afterParagraph
	case doc.Command:
		return afterCommand || afterParagraph
	case doc.Excerpts:
		return afterParagraph
	case doc.Listing:
		return afterTable
	}
	return false
}

// linear returns the blocks that a format without figures or choices shows.
func linear(blocks []doc.Block) []doc.Block {
	var list []doc.Block
	for _, b := range blocks {
		switch b := b.(type) {
		case doc.Stacks, doc.Curves, doc.Strips, doc.Flames:
		case doc.Annotated:
			for _, version := range b {
				list = append(list, version.Listing())
			}
		case doc.Choice:
			for _, o := range b.Options {
				if o.Featured {
					list = append(list, linear(o.Blocks)...)
				}
			}
		default:
			list = append(list, b)
		}
	}
	return list
}

func (p *page) heading(s doc.Section, underlined bool) {
	style := bold
	if s.ID == "warnings" {
		style += ";" + yellow
	}
	p.prose("", s.Title, style)
	if underlined {
		p.lines = append(p.lines, strings.Repeat("=", min(p.width, width(p.clean(s.Title)))))
	}
}

func (p *page) block(b doc.Block) error {
	switch b := b.(type) {
	case doc.Lead:
		p.prose("", b.String(), bold)
	case doc.Paragraph:
		p.prose("", string(b), "")
	case doc.Note:
		p.prose("", string(b), dim)
	case doc.Reference:
		p.prose("", b.Text, dim)
	case doc.Excerpts:
		p.excerpts(b)
	case doc.Alert:
		p.prose("", string(b), bold+";"+red)
	case doc.List:
		for _, item := range b {
			p.prose("- ", item, "")
		}
	case doc.Facts:
		widest := 0
		for _, f := range b {
			widest = max(widest, len(f.Name))
		}
		for _, f := range b {
			p.prose(f.Name+":"+strings.Repeat(" ", widest-len(f.Name)+1), f.Value, "")
		}
	case doc.Command:
		p.lines = append(p.lines, p.command(string(b))...)
	case doc.Listing:
		p.listing(b)
	case doc.Prose:
		p.lines = append(p.lines, p.wrapProse(b, p.width)...)
	case doc.Heading:
		p.prose("", string(b), bold)
	case doc.Items:
		return p.items(b)
	case doc.Aside:
		edge := "  " + p.paint("|", yellow) + " "
		return p.nested(b, edge, edge)
	case doc.Checklist:
		p.checklist(b)
	case doc.Table:
		return p.table(b)
	}
	return nil
}

// checklist has columns of fixed width, so that lists which are written one by one line up.
func (p *page) checklist(list doc.Checklist) {
	const (
		margin    = "  "
		markWidth = 6
		nameWidth = 16
	)
	for _, c := range list {
		mark := p.paint(fmt.Sprintf("%-*s", markWidth, c.Mark.Text), styles[c.Mark.Tone])
		p.prose(fmt.Sprintf("%s%s%-*s", margin, mark, nameWidth, p.clean(c.Name)), c.Detail, "")
		if c.Command != "" {
			verb := fmt.Sprintf("%*s", markWidth+nameWidth, c.Verb+": ")
			p.lines = append(p.lines, margin+p.paint(verb, dim)+p.paint(p.clean(c.Command), cyan))
		}
	}
}

// prose wraps s after prefix, and indents the later lines to match.
func (p *page) prose(prefix, s, style string) {
	for paragraph := range strings.SplitSeq(s, "\n") {
		for _, line := range wrap(p.clean(paragraph), p.width-width(prefix)) {
			p.lines = append(p.lines, strings.TrimRight(prefix+p.paint(line, style), " "))
			prefix = strings.Repeat(" ", width(prefix))
		}
	}
}

// gap leaves one empty line, except at the top.
func (p *page) gap() {
	if len(p.lines) > 0 && p.lines[len(p.lines)-1] != "" {
		p.lines = append(p.lines, "")
	}
}

func (p *page) clean(s string) string {
	if p.mail {
		return ascii(s)
	}
	return printable(s)
}

func (p *page) paint(s, style string) string {
	if !p.color || style == "" || s == "" {
		return s
	}
	return "\x1b[" + style + "m" + s + "\x1b[0m"
}
