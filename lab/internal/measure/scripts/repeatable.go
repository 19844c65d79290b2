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

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)` + strings.Join(patterns, "|"))
}

var (
	// readsClock matches the ways to learn the time. age() with one argument is from today.
	readsClock = anyOf(
		`\b(?:now|age|timeofday|uuidv7|uuid_generate_v[17]\w*|pg_\w+_time)"?\s*\(`,
		`\b(?:clock|statement|transaction)_timestamp\b`,
		`\b(?:current_(?:date|time|timestamp)|localtime|localtimestamp)\b`,
		`'\s*(?:now|today|tomorrow|yesterday)\b`)

	// reachesOutside matches the ways to other servers, to the server's files, and to this run's directory.
	reachesOutside = anyOf(
		`\b(?:dblink\w*|\w+_fdw|foreign\s+(?:table|data|schema)|create\s+(?:server|tablespace)|alter\s+system)\b`,
		`\b(?:pg_(?:read_\w*file|stat_file|ls_\w+|file_\w+)|lo_(?:import|export)|http(?:_\w+)?)"?\s*\(`,
		`\b(?:pl(?:python3?|perl|tcl|lua)u|plsh|plr|data_directory|unix_socket_directories)\b`,
		`\bcopy\b[^;]*\b(?:from|to)\s*(?:program\b|e?'|[$:%])`,
		`\b(?:as|load)\s*'\.*/`)
)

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
	onlyMaintains := p.BeginsAny("vacuum", "analyze", "analyse", "checkpoint", "cluster", "reindex", "set",
		"reset", "grant") || p.Begins("create", "index") || p.DefinesRole() || p.Defines("extension")
	if p.Begins("refresh") || !p.InDump && p.Begun() && !onlyMaintains {
		r.evaluates = true
	}
}

func (r *Repeatability) noteText(place, text string) {
	mention := func(words string) error {
		const longest = 30
		words = strings.Join(strings.Fields(strings.Trim(words, `('" `)), " ")
		if len(words) > longest { // and so may quote data
			words, _, _ = strings.Cut(words, " ")
		}
		return fmt.Errorf("%s has %q", place, words)
	}
	if r.other != nil {
		return
	}
	if variables, values := secret.Sources(text); variables != nil || values != nil {
		r.other = fmt.Errorf("%s has a password", place)
	} else if words := reachesOutside.FindString(text); words != "" {
		r.other = mention(words)
	}
	if words := readsClock.FindString(text); r.clock == nil && words != "" {
		r.clock = mention(words)
	}
}
