package lesson

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/doc/plain"
)

// A template can put only text into a lesson. So an action that has words to add gives
// them as Markdown, and one that has a block gives a comment that stands for it.
const placeholder = "<!--splab block %d-->"

// embed returns the text that stands for blocks.
func (s *session) embed(blocks ...doc.Block) string {
	var comments strings.Builder
	for _, b := range blocks {
		fmt.Fprintf(&comments, "\n"+placeholder+"\n", len(s.embedded))
		s.embedded = append(s.embedded, b)
	}
	return comments.String()
}

// name sets a name as code.
func name(text string) string { return plain.Inline(doc.Prose{{Text: text, Code: true}}) }

// literal keeps text from being read as Markdown.
func literal(text string) string { return plain.Inline(doc.Prose{{Text: text}}) }

// aside and remark are Markdown. Each stands alone wherever its action does.
func aside(label, text string) string { return "\n> **" + label + "** " + text + "\n" }
func remark(text string) string       { return "\n*(" + text + ")*\n" }

// reader turns a lesson's Markdown into the blocks that reports are made of. It
// leaves out raw HTML.
type reader struct {
	source   []byte
	embedded []doc.Block
}

var parser = goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()

// sections reads markdown. Those of its headings that are at the first two levels
// begin one, and the first has no title.
func sections(markdown string, embedded []doc.Block) []doc.Section {
	r := reader{source: []byte(markdown), embedded: embedded}
	all := []doc.Section{{ID: "opening"}}
	for node := range children(parser.Parse(text.NewReader(r.source))) {
		if heading, ok := node.(*ast.Heading); ok && heading.Level <= 2 {
			title := r.prose(heading, doc.Span{}).String()
			all = append(all, doc.Section{ID: "part-" + strconv.Itoa(len(all)), Title: title, Menu: title})
			continue
		}
		last := &all[len(all)-1]
		last.Blocks = append(last.Blocks, r.block(node)...)
	}
	return all
}

// inline reads a line of Markdown that a lesson gave to an action.
func inline(markdown string) doc.Prose {
	r := reader{source: []byte(markdown)}
	return r.prose(parser.Parse(text.NewReader(r.source)), doc.Span{})
}

func children(parent ast.Node) iter.Seq[ast.Node] {
	return func(yield func(ast.Node) bool) {
		for node := parent.FirstChild(); node != nil && yield(node); {
			node = node.NextSibling()
		}
	}
}

func (r reader) blocks(parent ast.Node) []doc.Block {
	var blocks []doc.Block
	for node := range children(parent) {
		blocks = append(blocks, r.block(node)...)
	}
	return blocks
}

// block gives one block, or none.
func (r reader) block(node ast.Node) []doc.Block {
	switch n := node.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return []doc.Block{r.prose(n, doc.Span{})}
	case *ast.Heading:
		return []doc.Block{doc.Heading(r.prose(n, doc.Span{}).String())}
	case *ast.FencedCodeBlock:
		return []doc.Block{doc.Listing{Language: string(n.Language(r.source)), Code: r.lines(n)}}
	case *ast.CodeBlock:
		return []doc.Block{doc.Listing{Code: r.lines(n)}}
	case *ast.Blockquote:
		return []doc.Block{doc.Aside(r.blocks(n))}
	case *ast.List:
		list := doc.Items{Numbered: n.IsOrdered(), First: n.Start}
		for item := range children(n) {
			list.Items = append(list.Items, r.blocks(item))
		}
		return []doc.Block{list}
	case *tables.Table:
		return []doc.Block{r.table(n)}
	case *ast.HTMLBlock:
		var index uint
		_, err := fmt.Sscanf(r.lines(n), placeholder, &index)
		if err == nil && index < uint(len(r.embedded)) {
			return []doc.Block{r.embedded[index]}
		}
	}
	return nil
}

func (r reader) lines(node ast.Node) string {
	return strings.TrimRight(string(node.Lines().Value(r.source)), "\n")
}

func (r reader) table(node *tables.Table) doc.Table {
	var t doc.Table
	for heading := range children(node.FirstChild()) {
		column := doc.Column{Title: r.prose(heading, doc.Span{}).String()}
		if node.Alignments[len(t.Columns)] == tables.AlignRight {
			column.Kind = doc.Number
		}
		t.Columns = append(t.Columns, column)
	}
	for line := node.FirstChild().NextSibling(); line != nil; line = line.NextSibling() {
		var row doc.Row
		for cell := range children(line) {
			row.Cells = append(row.Cells, doc.ProseCell(r.prose(cell, doc.Span{})...))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// prose reads the text within parent, all of which has at least that style.
func (r reader) prose(parent ast.Node, style doc.Span) doc.Prose {
	var prose doc.Prose
	for node := range children(parent) {
		span := style
		switch n := node.(type) {
		case *ast.Text:
			span.Text = r.text(n)
		case *ast.AutoLink:
			span.Text = string(n.Label(r.source))
			span.Link = string(n.URL(r.source))
		case *ast.CodeSpan:
			span.Code = true
		case *ast.Emphasis:
			span.Emphasis = span.Emphasis || n.Level == 1
			span.Strong = span.Strong || n.Level > 1
		case *ast.Link:
			span.Link = string(n.Destination)
		case *ast.Image:
			span.Link = string(n.Destination)
		}
		if span.Text != "" {
			prose = prose.With(span)
		}
		prose = prose.With(r.prose(node, span)...)
	}
	return prose
}

func (r reader) text(node *ast.Text) string {
	value := node.Value(r.source)
	if !node.IsRaw() {
		value = util.UnescapePunctuations(util.ResolveNumericReferences(util.ResolveEntityNames(value)))
	}
	if node.SoftLineBreak() || node.HardLineBreak() {
		return string(value) + " "
	}
	return string(value)
}
