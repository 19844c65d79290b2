package attribute

import (
	"fmt"
	"strings"
)

// patterns maps names to categories. Of the patterns that match a name, an
// exact one wins, then the one with the most text before its first star, then
// the one with the most text in all, then the first.
type patterns struct {
	exact    map[string]string
	byPrefix map[string][]glob // keyed by the text before the first star
	longest  int               // of those keys
}

type glob struct {
	rest     []string // the literal text after each star
	literal  int
	category string
}

// add takes a pattern in which * is any text and {a,b} is either.
func (p *patterns) add(pattern, category string) error {
	if before, rest, ok := strings.Cut(pattern, "{"); ok {
		choices, after, ok := strings.Cut(rest, "}")
		if !ok || strings.Contains(choices, "{") {
			return fmt.Errorf("braces in %q must be closed and not nested", pattern)
		}
		for choice := range strings.SplitSeq(choices, ",") {
			if err := p.add(before+choice+after, category); err != nil {
				return err
			}
		}
		return nil
	}
	if p.exact == nil {
		p.exact = map[string]string{}
		p.byPrefix = map[string][]glob{}
	}
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		if earlier, ok := p.exact[pattern]; ok {
			return fmt.Errorf("%s is already in %s", pattern, earlier)
		}
		p.exact[pattern] = category
		return nil
	}
	for _, g := range p.byPrefix[parts[0]] {
		if strings.Join(g.rest, "*") == strings.Join(parts[1:], "*") {
			return fmt.Errorf("%s is already in %s", pattern, g.category)
		}
	}
	p.longest = max(p.longest, len(parts[0]))
	p.byPrefix[parts[0]] = append(p.byPrefix[parts[0]],
		glob{parts[1:], len(pattern) - len(parts) + 1, category})
	return nil
}

// match returns the category of name, or "" when no pattern fits.
func (p *patterns) match(name string) string {
	if category, ok := p.exact[name]; ok {
		return category
	}
	for n := min(len(name), p.longest); n >= 0; n-- {
		best := glob{literal: -1}
		for _, g := range p.byPrefix[name[:n]] {
			if g.literal > best.literal && g.matches(name[n:]) {
				best = g
			}
		}
		if best.category != "" {
			return best.category
		}
	}
	return ""
}

// matches reports whether what follows the prefix fits.
func (g glob) matches(tail string) bool {
	last := len(g.rest) - 1
	for _, part := range g.rest[:last] {
		var found bool
		_, tail, found = strings.Cut(tail, part)
		if !found {
			return false
		}
	}
	return strings.HasSuffix(tail, g.rest[last])
}
