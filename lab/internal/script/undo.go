package script

import "slices"

// qualifiedName returns the parts of the name that a CREATE or DROP is about.
func (s Statement) qualifiedName() []string {
	name := s.Words[1:]
	if end := slices.IndexFunc(name, func(w string) bool {
		return slices.Contains([]string{"as", "on", "returns", "partition", "language", "cascade", "restrict"}, w)
	}); end >= 0 {
		name = name[:end]
	}
	return slices.DeleteFunc(slices.Clone(name), func(w string) bool { return w == "public" || slices.Contains(noise, w) })
}

// Makes reports whether the script creates or prepares what statement drops or deallocates.
func (s Script) Makes(statement Statement) bool {
	return slices.ContainsFunc(s, func(maker Statement) bool {
		if statement.Begins("deallocate") && maker.Begins("prepare") && len(maker.Words) > 1 {
			return slices.Contains(statement.Words, "all") || slices.Contains(statement.Words, maker.Words[1])
		}
		if !statement.Begins("drop") || !maker.Begins("create") {
			return false
		}
		made := maker.qualifiedName()
		if len(made) == 0 { // the server names such an index
			return slices.Contains(maker.Words, "index") && statement.Begins("drop", "index")
		}
		return slices.Contains(statement.qualifiedName(), made[0])
	})
}

// ChangesSettings reports whether the script may leave a setting changed.
func (s Script) ChangesSettings() bool {
	return slices.ContainsFunc(s, func(statement Statement) bool {
		return statement.setsSession() && !statement.BeginsAny("prepare", "deallocate", "load") || statement.Begins("discard", "all")
	})
}
