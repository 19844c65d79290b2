package experiment

import (
	"cmp"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"splab/lab/internal/fault"
	"splab/lab/internal/textfile"
)

// The library parses and checks the TOML, and this file only arranges what it finds.
// Its decoder forgets lines and the order of keys, which messages and sweeps need, so
// those come from its parser. That API is unstable, and so stays within this file.

// kind is what sort of value a node is. Tables and arrays include their inline forms.
type kind int

const (
	textKind kind = iota // dates and times too
	boolKind
	integerKind
	floatKind
	arrayKind
	tableKind
)

var kinds = map[unstable.Kind]kind{
	unstable.Bool:        boolKind,
	unstable.Integer:     integerKind,
	unstable.Float:       floatKind,
	unstable.Array:       arrayKind,
	unstable.InlineTable: tableKind,
}

// node is a TOML value that knows its line.
type node struct {
	kind kind
	line int // of the key
	// text is a scalar's value, and textLine the line of its first character.
	text     string
	textLine int
	keys     []string
	fields   map[string]*node
	items    []*node
}

// field returns the value of key; nil if there is none, or n is nil.
func (n *node) field(key string) *node {
	if n == nil {
		return nil
	}
	return n.fields[key]
}

// names returns a table's keys in order; none if n is nil.
func (n *node) names() []string {
	if n == nil {
		return nil
	}
	return n.keys
}

// latest is the table that takes n's new keys: [variant.random] belongs to the last [[variant]].
func (n *node) latest() *node {
	if n.kind == arrayKind && len(n.items) > 0 {
		return n.items[len(n.items)-1]
	}
	return n
}

// child returns the value of key, and adds it as a table if it is new.
func (n *node) child(key string, line int) *node {
	if n.fields[key] == nil {
		if n.fields == nil {
			n.fields = map[string]*node{}
		}
		n.keys = append(n.keys, key)
		n.fields[key] = &node{kind: tableKind, line: line}
	}
	return n.fields[key]
}

// document builds nodes from a parser's expressions.
type document struct {
	parser unstable.Parser
	text   string
	values int // keys and items so far
	// crowded is the line of the first key that is one too many for its table.
	crowded int
	// line is the one that offset is on. The parser would count from the start each time.
	offset, line int
}

func parseDocument(file, text string) (*node, error) {
	d := &document{text: text, line: 1}
	d.parser.Reset([]byte(text))
	root := &node{kind: tableKind, line: 1}
	table := root
	for d.values <= mostValues && d.parser.NextExpression() {
		switch expression := d.parser.Expression(); expression.Kind {
		case unstable.Table:
			table = d.descend(root, expression)
		case unstable.ArrayTable:
			array := d.descend(root, expression)
			table = &node{kind: tableKind, line: d.line}
			array.kind = arrayKind
			array.items = append(array.items, table)
		case unstable.KeyValue:
			d.fill(d.descend(table, expression), expression.Value())
		}
	}
	if d.values > mostValues {
		return nil, fault.Inputf("%s:%d: the file has more than the limit of %d keys and list items; "+
			"an experiment may have %d variants and %d parameters",
			file, d.line, mostValues, mostVariants, mostKeys)
	}
	if d.crowded > 0 {
		return nil, fault.Inputf("%s:%d: this table has more than the limit of %d keys; "+
			"an experiment may have that many parameters", file, d.crowded, mostKeys)
	}
	// Only the decoder checks such rules as that a key comes once, and places errors.
	if err := cmp.Or(toml.Unmarshal([]byte(text), &struct{}{}), d.parser.Error()); err != nil {
		return nil, syntaxError(file, text, err)
	}
	return root, nil
}

func syntaxError(file, text string, err error) error {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	var located *toml.DecodeError
	if !errors.As(err, &located) {
		return fault.Inputf("%s: not valid TOML: %s", file, message)
	}
	if strings.Contains(message, "escape") {
		message += "; put SQL between ''' and ''', where a backslash is plain text"
	}
	line, _ := located.Position()
	if lines := strings.Split(text, "\n"); line <= len(lines) && textfile.HasOddSpace(lines[max(0, line-1)]) {
		message = "this line has " + textfile.OddSpaceAdvice
	}
	return fault.Inputf("%s:%d: not valid TOML: %s", file, line, message)
}

// descend follows an expression's dotted key from n.
func (d *document) descend(n *node, expression *unstable.Node) *node {
	for key := expression.Key(); d.values <= mostValues && key.Next(); {
		offset := int(key.Node().Raw.Offset)
		d.line += strings.Count(d.text[d.offset:offset], "\n")
		d.offset = offset
		d.values++
		table := n.latest()
		n = table.child(string(key.Node().Data), d.line)
		if len(table.keys) > mostKeys && d.crowded == 0 {
			d.crowded = d.line
		}
	}
	return n
}

func (d *document) fill(n *node, value *unstable.Node) {
	n.kind = kinds[value.Kind]
	n.textLine = n.line
	switch value.Kind {
	case unstable.InlineTable:
		for pair := value.Children(); d.values <= mostValues && pair.Next(); {
			d.fill(d.descend(n, pair.Node()), pair.Node().Value())
		}
	case unstable.Array:
		for element := value.Children(); d.values <= mostValues && element.Next(); {
			d.values++
			item := &node{line: n.line}
			d.fill(item, element.Node())
			n.items = append(n.items, item)
		}
	case unstable.String:
		n.text = string(value.Data)
		raw := string(d.parser.Raw(value.Raw))
		if strings.HasPrefix(raw, "'''\n") || strings.HasPrefix(raw, "\"\"\"\n") {
			n.textLine++ // TOML drops that first line break
		}
	case unstable.Integer, unstable.Float:
		n.text = strings.ReplaceAll(string(value.Data), "_", "")
	default:
		n.text = string(value.Data)
	}
}
