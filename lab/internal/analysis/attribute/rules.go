package attribute

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"splab/lab/internal/record"
)

// Category is a part of the server, or a kind of time, that costs are charged to.
type Category struct {
	ID    string
	Label string // reads after "12 ns in"
	About string
	// Colour is as CSS writes it, and takes dark text.
	Colour string
}

// Name is the label without its article, for a table or a legend.
func (c Category) Name() string { return strings.TrimPrefix(c.Label, "the ") }

// The categories that the code treats specially.
const (
	allocset = record.Allocating
	memcpy   = record.Copying
	support  = "support" // charged to its caller when there is one
	workload = "workload"
	portal   = "portal"
	spi      = "spi"
	lock     = "lock"
	kernel   = "kernel"
	waiting  = "waiting"
	other    = "other"
	unnamed  = "unnamed"
	// Unlisted is what a pasted report leaves out.
	Unlisted = "unlisted"
)

// CategoryOf returns the category of that id. One that the rules do not have, as an
// older run may, reads as its id and looks like other code.
func CategoryOf(id string) (category Category, known bool) {
	for _, c := range builtin().categories {
		if c.ID == id {
			return c, true
		}
	}
	rest, _ := CategoryOf(other)
	return Category{ID: id, Label: id, Colour: rest.Colour}, false
}

// Categories returns every category, in display order.
func Categories() []Category {
	return slices.Clone(builtin().categories)
}

// PartCategories gives those among ids and the others, in display order. It passes over the
// categories that stand for what could not be told.
func PartCategories(ids []string) (among, others []string) {
	for _, c := range builtin().categories {
		switch {
		case slices.Contains([]string{support, workload, other, unnamed, Unlisted}, c.ID):
		case slices.Contains(ids, c.ID):
			among = append(among, c.ID)
		default:
			others = append(others, c.ID)
		}
	}
	return among, others
}

//go:embed rules.txt
var rulesText string

var builtin = sync.OnceValue(func() *rules {
	r, err := parseRules(rulesText)
	if err != nil {
		panic(err) // the file is embedded, and a test parses it
	}
	return r
})

type rules struct {
	categories []Category
	functions  patterns
	modules    patterns
	meanings   patterns // which lead to a meaning, not to a category
}

// parseRules reads the format described at the top of rules.txt.
func parseRules(text string) (*rules, error) {
	r := &rules{}
	for i, line := range strings.Split(text, "\n") {
		if err := r.parseLine(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("rules.txt:%d: %w", i+1, err)
		}
	}
	return r, nil
}

var hexColour = regexp.MustCompile(`^#[0-9a-f]{6}$`)

func (r *rules) parseLine(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	if entry, ok := strings.CutPrefix(line, "@"); ok {
		return r.parseMeaning(entry)
	}
	if heading, ok := strings.CutPrefix(line, "="); ok {
		parts := strings.Split(heading, "|")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if len(parts) != 4 || !hexColour.MatchString(parts[1]) {
			return fmt.Errorf("want \"= id | #rrggbb | label | about\", got %q", line)
		}
		r.categories = append(r.categories, Category{
			ID: parts[0], Colour: parts[1], Label: parts[2], About: parts[3],
		})
		return nil
	}
	if len(r.categories) == 0 {
		return fmt.Errorf("%q comes before any category", line)
	}
	set := &r.functions
	if rest, ok := strings.CutPrefix(line, "module:"); ok {
		set = &r.modules
		line = rest
	}
	for word := range strings.FieldsSeq(line) {
		if err := set.add(word, r.categories[len(r.categories)-1].ID); err != nil {
			return err
		}
	}
	return nil
}

func (r *rules) parseMeaning(entry string) error {
	names, meaning, ok := strings.Cut(entry, "|")
	if meaning = strings.TrimSpace(meaning); !ok || meaning == "" {
		return fmt.Errorf("want \"@ PATTERN ... | meaning\", got %q", entry)
	}
	for name := range strings.FieldsSeq(names) {
		if err := r.meanings.add(name, meaning); err != nil {
			return err
		}
	}
	return nil
}
