package experiment

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// A set-up runs in one database, even if it is pg_dumpall's output and has several. That database
// must get the locale and the settings of the one that the variants were written for.

// writtenDatabase is what a step says about one database.
type writtenDatabase struct {
	name     string
	locale   record.Locale
	settings []string
	// objects names its tables, views and routines.
	objects []string
}

// writtenDatabases are by sqlscript.Piece.Database.
type writtenDatabases map[int]*writtenDatabase

var fromSet = regexp.MustCompile(`(?is)\s(?:re)?set\s.*`)

func (all writtenDatabases) note(p sqlscript.Piece) {
	if !p.BeginsAny("create", "alter") {
		return
	}
	d := cmp.Or(all[p.Database], &writtenDatabase{name: "postgres"}) // which pg_dumpall does not create
	all[p.Database] = d
	kind := slices.IndexFunc(p.Words, func(word string) bool {
		return slices.Contains([]string{"table", "view", "function", "procedure"}, word)
	})
	switch {
	case p.Begins("create", "database") && len(p.Words) > 2:
		d.name = p.Words[2]
		d.locale = cmp.Or(d.locale, p.Locale())
	case p.SetsDatabase():
		d.settings = append(d.settings, fromSet.FindString(p.Text))
	case p.Database > 0 && p.Begins("create") && kind > 0 && kind+2 < len(p.Words):
		d.objects = append(d.objects, p.Words[kind+2]) // after its schema
	}
}

var nameInSQL = regexp.MustCompile(`[\w\pL$]+`)

// chooseDatabase sets the step's Database and Locale. Of several databases that have objects, it
// takes those with an object that the variants name. They must then be alike.
func (s *Step) chooseDatabase(variants []Variant) error {
	candidates := slices.DeleteFunc(slices.Sorted(maps.Keys(s.databases)), func(number int) bool {
		return s.databases[number].objects == nil
	})
	if len(candidates) > 1 {
		names := namesIn(variants)
		named := slices.DeleteFunc(slices.Clone(candidates), func(number int) bool {
			return !slices.ContainsFunc(s.databases[number].objects, func(object string) bool {
				return names[strings.ToLower(object)]
			})
		})
		if len(named) > 0 {
			candidates = named
		}
	}
	if len(candidates) > 0 {
		s.Database = candidates[0]
	}
	chosen := cmp.Or(s.databases[s.Database], &writtenDatabase{})
	s.Locale = chosen.locale
	for _, number := range candidates {
		other := s.databases[number]
		if cmp.Or(other.locale, chosen.locale) != chosen.locale && chosen.locale != (record.Locale{}) ||
			!slices.Equal(other.settings, chosen.settings) {
			return fault.Inputf("%s has the databases %s and %s, whose settings or locales differ, and "+
				"splab cannot tell which is meant; dump only that one, as in: pg_dump --create %[2]s",
				s.Name, chosen.name, other.name)
		}
	}
	return nil
}

// namesIn gives the words of the variants' timed parts, in lower case.
func namesIn(variants []Variant) map[string]bool {
	names := map[string]bool{}
	note := func(sql string) {
		for _, name := range nameInSQL.FindAllString(sql, -1) {
			names[strings.ToLower(name)] = true
		}
	}
	for _, v := range variants {
		for _, p := range v.written.sql {
			note(p.Text)
		}
		if v.Pgbench != nil {
			note(v.Pgbench.Text)
		}
	}
	return names
}
