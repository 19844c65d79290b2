// Package attribute turns a profile and a time into costs by category, and two
// of them into differences. It is pure: it reads no file and no clock. What
// belongs to which category is in rules.txt.
package attribute

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Category is a part of the server, or a kind of time, that costs are charged to.
type Category struct {
	ID    string
	Label string // reads after "12 ns in"
	About string
}

// The categories that the code treats specially.
const (
	allocset = "allocset"
	memcpy   = "memcpy"
	support  = "support" // charged to its caller when there is one
	kernel   = "kernel"
	waiting  = "waiting"
	other    = "other"
	unnamed  = "unnamed"
	unlisted = "unlisted"
)

// Categories returns every category, in display order.
func Categories() []Category {
	return slices.Clone(builtin().categories)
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

func (r *rules) parseLine(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	if heading, ok := strings.CutPrefix(line, "="); ok {
		parts := strings.Split(heading, "|")
		if len(parts) != 3 {
			return fmt.Errorf("want \"= id | label | about\", got %q", line)
		}
		r.categories = append(r.categories, Category{
			ID: strings.TrimSpace(parts[0]), Label: strings.TrimSpace(parts[1]), About: strings.TrimSpace(parts[2]),
		})
		return nil
	}
	if len(r.categories) == 0 {
		return fmt.Errorf("%q comes before any category", line)
	}
	set := &r.functions
	if rest, ok := strings.CutPrefix(line, "module:"); ok {
		set, line = &r.modules, rest
	}
	for word := range strings.FieldsSeq(line) {
		if err := set.add(word, r.categories[len(r.categories)-1].ID); err != nil {
			return err
		}
	}
	return nil
}
