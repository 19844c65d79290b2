package sqlscript

import "slices"

// afterName are the words that can follow an object's name.
var afterName = []string{"as", "on", "returns", "partition", "language", "cascade", "restrict"}

// qualifiedName returns the parts of the name that a CREATE or DROP is about.
func (s Statement) qualifiedName() []string {
	name := s.Words[1:]
	if end := slices.IndexFunc(name, func(w string) bool { return slices.Contains(afterName, w) }); end >= 0 {
		name = name[:end]
	}
	return slices.DeleteFunc(slices.Clone(name), func(w string) bool {
		return w == "public" || slices.Contains(noise, w)
	})
}

// Made is what a script creates or prepares.
type Made struct {
	created, prepared map[string]bool
	unnamedIndex      bool // which the server names
}

// Made lists what the script makes.
func (s Script) Made() Made {
	made := Made{created: map[string]bool{}, prepared: map[string]bool{}}
	for _, maker := range s {
		if maker.Begins("prepare") && len(maker.Words) > 1 {
			made.prepared[maker.Words[1]] = true
		}
		if !maker.Begins("create") {
			continue
		}
		if name := maker.qualifiedName(); len(name) > 0 {
			made.created[name[0]] = true
		} else if slices.Contains(maker.Words, "index") {
			made.unnamedIndex = true
		}
	}
	return made
}

// UndoneBy reports whether statement drops or deallocates any of it.
func (m Made) UndoneBy(statement Statement) bool {
	switch {
	case statement.Begins("deallocate"):
		return slices.ContainsFunc(statement.Words, func(word string) bool {
			return m.prepared[word] || word == "all" && len(m.prepared) > 0
		})
	case statement.Begins("drop", "index") && m.unnamedIndex:
		return true
	}
	return statement.Begins("drop") &&
		slices.ContainsFunc(statement.qualifiedName(), func(name string) bool { return m.created[name] })
}

// ChangesSettings reports whether the script may leave a setting changed.
func (s Script) ChangesSettings() bool {
	return slices.ContainsFunc(s, func(statement Statement) bool {
		return statement.setsSession() && !statement.BeginsAny("prepare", "deallocate", "load") ||
			statement.Begins("discard", "all")
	})
}
