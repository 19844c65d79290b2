package sqlscript

import "slices"

// Words are a statement's keywords and names outside parentheses, folded as the
// server folds them. Of a qualified name they hold each part.
type Words []string

// Begins reports whether the statement starts with these words.
func (w Words) Begins(words ...string) bool {
	return len(w) >= len(words) && slices.Equal(w[:len(words)], words)
}

// BeginsAny reports whether the statement starts with one of these words.
func (w Words) BeginsAny(words ...string) bool { return len(w) > 0 && slices.Contains(words, w[0]) }

// Has reports whether the statement has these words in a row.
func (w Words) Has(words ...string) bool {
	for i := range w {
		if w[i:].Begins(words...) {
			return true
		}
	}
	return false
}

// OpensTransaction reports whether the statement is a BEGIN.
func (w Words) OpensTransaction() bool { return w.Begins("begin") || w.Begins("start", "transaction") }

// EndsTransaction reports whether the statement is a COMMIT, a ROLLBACK or the like.
func (w Words) EndsTransaction() bool {
	return w.BeginsAny("commit", "end", "abort", "rollback") && !w.Has("to") ||
		w.Begins("prepare", "transaction")
}

// Defines reports whether the statement creates, alters or drops an object of one of these kinds.
func (w Words) Defines(kinds ...string) bool {
	return len(w) > 1 && w.BeginsAny("create", "alter", "drop") && slices.Contains(kinds, w[1])
}

// DefinesRole is Defines for a role.
func (w Words) DefinesRole() bool {
	return w.Defines("role", "user", "group") && !w.Has("user", "mapping")
}

// IsOfServer reports whether the statement is about roles, or what else all databases share.
func (w Words) IsOfServer() bool {
	isOn := func(kind string) bool { return w.Has("on", kind) }
	return w.DefinesRole() || w.Defines("tablespace", "owned") || w.Begins("reassign") ||
		w.BeginsAny("grant", "revoke") && !w.Has("on") ||
		w.BeginsAny("grant", "revoke", "comment", "security") &&
			slices.ContainsFunc([]string{"role", "tablespace", "parameter"}, isOn)
}

// IsOfDatabase reports whether the statement is about a database as a whole, or a subscription.
func (w Words) IsOfDatabase() bool {
	return w.Defines("database", "subscription") || w.SetsDatabase() ||
		w.BeginsAny("grant", "revoke", "comment", "security") && w.Has("on", "database")
}

// SetsDatabase reports whether the statement gives a setting to a database, or to a role in one.
func (w Words) SetsDatabase() bool {
	return w.Begins("alter") && (w.Defines("database") || w.DefinesRole() && w.Has("in", "database")) &&
		(w.Has("set") || w.Has("reset")) && !w.Has("set", "tablespace")
}

// SetsSession reports whether the statement is of a kind that changes only its session.
func (w Words) SetsSession() bool {
	return w.BeginsAny("set", "reset", "prepare", "deallocate", "load") && !w.EndsTransaction()
}

// SeemsToRead reports whether the statement is of a kind that seldom writes. That only
// chooses the cheaper way to find out, as a function can write whatever calls it.
func (w Words) SeemsToRead() bool {
	query := w.BeginsAny("select", "with", "table", "values", "explain", "show", "execute")
	writes := slices.ContainsFunc(w, func(word string) bool {
		return slices.Contains([]string{"into", "update", "delete", "create"}, word)
	})
	return query && !writes || w.SetsSession() || w.ControlsTransaction()
}
