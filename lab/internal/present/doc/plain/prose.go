package plain

import (
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/present/doc"
)

// styled is prose for a terminal: one string to wrap, and the style of each of its bytes.
type styled struct {
	text   string
	styles []string
}

func (p *page) style(prose doc.Prose) styled {
	var s styled
	for _, span := range prose {
		text := p.clean(span.Text)
		if span.Link != "" && span.Link != span.Text {
			text += " (" + p.clean(span.Link) + ")"
		}
		s.text += text
		s.styles = append(s.styles, slices.Repeat([]string{styleOf(span)}, len(text))...)
	}
	return s
}

func styleOf(span doc.Span) string {
	var codes []string
	if span.Strong {
		codes = append(codes, bold)
	}
	if span.Emphasis {
		codes = append(codes, italic)
	}
	if span.Code {
		codes = append(codes, cyan)
	}
	return strings.Join(codes, ";")
}

// wrapProse breaks prose into lines, each of which ends the styles that it begins.
func (p *page) wrapProse(prose doc.Prose, limit int) []string {
	s := p.style(prose)
	lines := wrap(s.text, limit)
	at := 0
	for i, line := range lines {
		at += strings.Index(s.text[at:], line) // past the spaces that wrap dropped
		lines[i] = ""
		for end := at + len(line); at < end; {
			from := at
			for at < end && s.styles[at] == s.styles[from] {
				at++
			}
			lines[i] += p.paint(s.text[from:at], s.styles[from])
		}
	}
	return lines
}

// narrowestNested keeps lists that are nested without end from leaving no room.
const narrowestNested = 20

// nested lays blocks out behind one prefix for the first line and another for the rest.
func (p *page) nested(blocks []doc.Block, first, rest string) error {
	inner := page{width: max(narrowestNested, p.width-width(first)), mail: p.mail, color: p.color}
	for _, b := range blocks {
		if err := inner.block(b); err != nil {
			return err
		}
	}
	for _, line := range inner.lines {
		p.lines = append(p.lines, strings.TrimRight(first+line, " "))
		first = rest
	}
	return nil
}

func (p *page) items(list doc.Items) error {
	for i, item := range list.Items {
		marker := "  " + markerOf(list, i)
		if err := p.nested(item, marker, strings.Repeat(" ", len(marker))); err != nil {
			return err
		}
	}
	return nil
}

func markerOf(list doc.Items, index int) string {
	if list.Numbered {
		return strconv.Itoa(list.First+index) + ". "
	}
	return "- "
}
