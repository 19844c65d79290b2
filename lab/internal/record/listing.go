package record

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// FunctionText is the source of one function, which a profile keeps so that it can be listed without
// the user's files.
type FunctionText struct {
	// Name is the one that the function has in the profile's places or frames.
	Name string `json:"name"`
	// InC is false for a function of the SQL's.
	InC bool `json:"in_c,omitempty"`
	// File and FileLine say where Text begins, if that is known.
	File     string `json:"file,omitempty"`
	FileLine int    `json:"file_line,omitempty"`
	Text     string `json:"text"`
}

// functionComment is followed by JSON.
const functionComment = "#function: "

// NoteFunctionText keeps a function's source with the profile.
func NoteFunctionText(p *profile.Profile, function FunctionText) {
	addJSONComment(p, functionComment, function)
}

// FunctionTextsOf returns what NoteFunctionText kept.
func FunctionTextsOf(p *profile.Profile) (functions []FunctionText) {
	for _, text := range comments(p, functionComment) {
		var function FunctionText
		if json.Unmarshal([]byte(text), &function) == nil {
			functions = append(functions, function)
		}
	}
	return functions
}

// TakeFunctionTexts is FunctionTextsOf, and also removes the sources from the profile.
func TakeFunctionTexts(p *profile.Profile) []FunctionText {
	functions := FunctionTextsOf(p)
	p.Comments = slices.DeleteFunc(p.Comments, func(comment string) bool {
		return strings.HasPrefix(comment, functionComment)
	})
	return functions
}

// Listing is a function's source, with the figures of each line.
type Listing struct {
	Function  string `json:"function"`
	Signature string `json:"signature,omitempty"`
	InC       bool   `json:"in_c,omitempty"`
	// File is empty if the function was not found in the user's files.
	File string `json:"file,omitempty"`
	// Share is the part of the profile that the function and its lines have, without the functions
	// that have rows of their own.
	Share float64 `json:"share"`
	// Lines are in order. A long function lacks those that are far from any cost.
	Lines []ListedLine `json:"lines"`
}

// ListedLine is one line of a Listing. Its figures are those of its Row.
type ListedLine struct {
	// Number counts as PL/pgSQL's errors do, and is zero in C. FileLine is zero if there is no File.
	Number         int     `json:"number,omitempty"`
	FileLine       int     `json:"file_line,omitempty"`
	Text           string  `json:"text"`
	Share          float64 `json:"share,omitempty"`
	ShareWithCalls float64 `json:"share_with_calls,omitempty"`
	Calls          float64 `json:"calls,omitempty"`
}
