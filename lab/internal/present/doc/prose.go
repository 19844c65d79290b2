package doc

import "strings"

// This file has the blocks of running text that a lesson needs and a report does not.

// Prose is a paragraph whose words may have styles.
type Prose []Span

// Span is text in one style.
type Span struct {
	Text                   string
	Code, Strong, Emphasis bool
	// Link is where the text leads, if anywhere.
	Link string
}

// String is the text without its styles.
func (p Prose) String() string {
	var text strings.Builder
	for _, span := range p {
		text.WriteString(span.Text)
	}
	return text.String()
}

// With adds spans, and joins each to the one before if their styles are the same.
func (p Prose) With(spans ...Span) Prose {
	for _, span := range spans {
		if last := len(p) - 1; last >= 0 && p[last].sameStyle(span) {
			p[last].Text += span.Text
		} else {
			p = append(p, span)
		}
	}
	return p
}

func (s Span) sameStyle(other Span) bool {
	other.Text = s.Text
	return s == other
}

// Heading is a title within a section.
type Heading string

// Items is a list whose items are blocks.
type Items struct {
	// Numbered items count from First.
	Numbered bool
	First    int
	Items    [][]Block
}

// Aside is set apart from the text around it.
type Aside []Block

func (Prose) block()   {}
func (Heading) block() {}
func (Items) block()   {}
func (Aside) block()   {}
