package record

import (
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/google/pprof/profile"
)

// This file keeps an Execution among the comments of a profile.

// executionComment is followed by JSON.
const executionComment = "#execution: "

// NoteExecution keeps e with the profile.
func NoteExecution(p *profile.Profile, e Execution) {
	addJSONComment(p, executionComment, e)
}

// decodedExecutions has a decodedExecution for each profile that is still in use, by a weak pointer
// to the profile. The JSON can be many megabytes long, and every step of an analysis asks for it.
var decodedExecutions sync.Map

// decodedExecution is an Execution and the JSON that it was read from.
type decodedExecution struct {
	Execution
	text string
}

// ExecutionOf returns what NoteExecution kept. It has no places if that is missing or damaged,
// or if p was merged from several recordings, whose labels mean different places.
// Callers share its slices, and must not change them.
func ExecutionOf(p *profile.Profile) Execution {
	found := comments(p, executionComment)
	if len(found) != 1 {
		return Execution{}
	}
	key := weak.Make(p)
	entry, _ := decodedExecutions.Load(key)
	known, ok := entry.(decodedExecution)
	if !ok {
		runtime.AddCleanup(p, decodedExecutions.Delete, any(key))
	}
	if known.text != found[0] {
		known = decodedExecution{decodeExecution(found[0]), found[0]}
		decodedExecutions.Store(key, known)
	}
	return known.Execution
}

func decodeExecution(text string) Execution {
	var e Execution
	if json.Unmarshal([]byte(text), &e) != nil {
		return Execution{}
	}
	for id, place := range e.Places {
		if place.Parent < 0 || place.Parent >= max(id, 1) {
			return Execution{}
		}
	}
	return e
}

// EditPlaces changes the places that NoteExecution kept, in their order.
func EditPlaces(p *profile.Profile, edit func(*Place)) {
	e := ExecutionOf(p)
	edited := slices.Clone(e.Places)
	for i := range edited {
		edit(&edited[i])
	}
	if slices.Equal(edited, e.Places) {
		return
	}
	e.Places = edited
	p.Comments = slices.DeleteFunc(p.Comments, func(comment string) bool {
		return strings.HasPrefix(comment, executionComment)
	})
	NoteExecution(p, e)
}
