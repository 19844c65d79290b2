// Package doc is what a document says, apart from how it looks. Reports, lessons and
// doctor fill these types in, and packages plain and web lay them out.
//
// Every string is plain text, and may hold anything that a user typed or a
// symbol table contained. Escaping is the layout's job.
package doc

import "strings"

// Doc is one document.
type Doc struct {
	Title    string // empty in an excerpt
	Subtitle string
	Sections []Section
	// Article marks one that is read from start to end, and so has a narrow page.
	Article bool
	// Advice is for whoever sends the document, and not for its readers. No layout prints it.
	Advice []string
}

// Section is a titled run of blocks.
type Section struct {
	ID    string
	Title string
	// Menu names it in a page's menu, where its ID would not do.
	Menu   string
	Blocks []Block
	// Appendix marks small print, which a page leaves out of its menu.
	Appendix bool
}

// Block is one of the types below, a Table, a figure or a kind of prose.
type Block interface{ block() }

type (
	// Paragraph is running text.
	Paragraph string
	// Note is small print: how to read what precedes it.
	Note string
	// Alert must not be missed.
	Alert string
	// List is a list of sentences.
	List []string
	// Command is a POSIX shell command, which must still run once laid out.
	Command string
	// Facts is a list of named values.
	Facts []Fact
)

// Lead is the finding that a report opens with: a claim, which a page sets large, and
// the rest of its sentence or sentences.
type Lead struct{ Claim, Detail string }

func (l Lead) String() string { return strings.TrimSpace(l.Claim + " " + l.Detail) }

// Reference is a Note that a page links to the section of that ID.
type Reference struct{ Text, Section string }

// Excerpts are short pieces of code, each beside its name.
type Excerpts []Listing

// Checklist is things that were tried, and how each came out.
type Checklist []Check

// Check is one item of a Checklist.
type Check struct {
	Mark         Cell
	Name, Detail string
	// Command, if there is one, follows Verb. It stays on one line, to be copied.
	Verb, Command string
}

// Table gives the same content, for layouts whose tables never wrap a command.
func (list Checklist) Table() Table {
	t := Table{Columns: []Column{{}, {Title: "check"}, {}, {Title: "command"}}}
	for _, c := range list {
		t.Rows = append(t.Rows, Row{
			Cells: []Cell{c.Mark, {Text: c.Name}, {Text: c.Detail}, {Text: c.Command}},
		})
	}
	return t
}

// Fact is one named value.
type Fact struct{ Name, Value string }

// Listing is source code, or other text whose spaces matter. Only Code is needed.
type Listing struct{ Caption, Language, Code string }

// Choice is the same kind of content for several results. A page lets the
// reader pick any; a format that is read from top to bottom prints those that
// are Featured.
type Choice struct {
	Label   string
	Options []Option
}

// Option is one result's part of a Choice.
type Option struct {
	Name     string
	Featured bool
	Blocks   []Block
}

func (Lead) block()      {}
func (Checklist) block() {}
func (Reference) block() {}
func (Excerpts) block()  {}
func (Paragraph) block() {}
func (Note) block()      {}
func (Alert) block()     {}
func (List) block()      {}
func (Command) block()   {}
func (Facts) block()     {}
func (Listing) block()   {}
func (Choice) block()    {}
