package scripts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/secret"
)

// Whether a set-up's data may be cached is judged by its words, within strings and routines too. A word that
// is taken wrongly only has the set-up run again. A dependence that no word shows is the reason why a report
// says when cached data was loaded.

// call follows a function's name.
const call = `"?\s*\(`

var (
	// readsClock has the ways to learn the time. age() with one argument counts from today.
	readsClock = compileAll(
		`now`+call, `age`+call, `timeofday`, `uuidv7`, `uuid_generate_v[17]`, `pg_\w+_time`+call,
		`current_(?:date|time|timestamp)\b`, `localtime(?:stamp)?\b`,
		`clock_timestamp`, `statement_timestamp`, `transaction_timestamp`,
		`'\s*(?:now|today|tomorrow|yesterday)\b`, `today\s*'`, `tomorrow\s*'`, `yesterday\s*'`)

	// reachesOutside has the ways to other servers, to the server's files, and to this run's directory.
	reachesOutside = compileAll(
		`dblink`, `foreign\s+(?:table|data|schema)\b`, `create\s+(?:server|tablespace)\b`, `alter\s+system\b`,
		`pg_(?:read_\w*file|stat_file|ls_\w+|file_\w+)`+call, `lo_(?:import|export)`+call,
		`http(?:_\w+)?`+call, `pl(?:python3?u|perlu|tclu|luau|sh|r)\b`,
		`data_directory`, `unix_socket_directories`,
		`copy\b[^;]*\b(?:from|to)\s*(?:program\b|e?'|[$:%])`, `as\s*'\.*/`, `load\s*'\.*/`)
)

// phrases are patterns in lower case. Each begins with a literal, by which package regexp passes quickly over
// a large script.
type phrases []*regexp.Regexp

func compileAll(patterns ...string) (all phrases) {
	for _, pattern := range patterns {
		all = append(all, regexp.MustCompile(pattern))
	}
	return all
}

var withinWord = regexp.MustCompile(`^\w\w`)

// find returns a match that does not begin within a word, or "".
func (all phrases) find(text string) string {
	for _, phrase := range all {
		for _, at := range phrase.FindAllStringIndex(text, -1) {
			if at[0] == 0 || !withinWord.MatchString(text[at[0]-1:at[1]]) {
				return text[at[0]:at[1]]
			}
		}
	}
	return ""
}

// Repeatability gathers what the steps of a set-up say. Its zero value is ready for use.
type Repeatability struct {
	// clock is the first mention of the time. In a dump, that is in a default, a view or a routine, none of
	// which runs while the dump is loaded. So it counts only if evaluates is set too.
	clock     error
	evaluates bool
	// other is the first mention of anything else that forbids a cache.
	other error
}

// Err says why the set-up's data should not be cached, or is nil.
func (r *Repeatability) Err() error {
	if r.evaluates {
		return cmp.Or(r.other, r.clock)
	}
	return r.other
}

// NoteValues takes variables or settings that the steps are given. secrets names those known to be secret.
func (r *Repeatability) NoteValues(values map[string]string, secrets secret.Variables) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		r.noteText("the value of "+name, "'"+values[name]) // which may be put in quotes
		if secrets.HideValue(name, values[name]) != values[name] {
			r.other = cmp.Or(r.other, fmt.Errorf("%s is a secret", name))
		}
	}
}

// NoteStep reads a step's statements, and returns Err as soon as there is one.
func (r *Repeatability) NoteStep(ctx context.Context, sender Sender, step *experiment.Step) error {
	if step.Scale > 0 {
		return nil
	}
	part := Job{Sender: sender, Step: step}.part(ctx, "--section=pre-data", "--section=post-data")
	part.WithoutRows = true
	_, err := part.Scan(func(p sqlscript.Piece) error {
		r.notePiece(p)
		return cmp.Or(r.Err(), context.Cause(ctx))
	})
	return err
}

func (r *Repeatability) notePiece(p sqlscript.Piece) {
	switch {
	case p.InDump && p.Begins("insert"), p.Kind == sqlscript.Rows, p.Kind == sqlscript.Remark:
		return
	case p.Copy != nil:
		r.noteText(p.Place(), p.Copy.With("stdin"))
	default:
		r.noteText(p.Place(), p.Text)
	}
	if onlyHasRows := p.Begins("insert") && !p.Has("select"); !onlyHasRows {
		if variables, values := secret.Sources(p.Text); variables != nil || values != nil {
			r.other = cmp.Or(r.other, fmt.Errorf("%s has a password", p.Place()))
		}
	}
	onlyMaintains := p.BeginsAny("vacuum", "analyze", "analyse", "checkpoint", "cluster", "reindex", "set",
		"reset", "grant") || p.Begins("create", "index") || p.DefinesRole() || p.Defines("extension")
	if p.Begins("refresh") || !p.InDump && p.Begun() && !onlyMaintains {
		r.evaluates = true
	}
}

func (r *Repeatability) noteText(place, text string) {
	text = strings.ToLower(text)
	mention := func(among phrases) error {
		words := strings.Fields(strings.Trim(among.find(text), `('"`))
		if len(words) == 0 {
			return nil
		}
		if len(words) > 2 { // which may quote data
			words = words[:1]
		}
		return fmt.Errorf("%s has %q, and so may give other data next time", place, strings.Join(words, " "))
	}
	r.other = cmp.Or(r.other, mention(reachesOutside))
	r.clock = cmp.Or(r.clock, mention(readsClock))
}
