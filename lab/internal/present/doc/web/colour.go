package web

import (
	"html/template"
	"slices"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
)

// palette gives related categories a hue in common, and makes those that stand
// side by side in a bar differ in lightness, which survives colour blindness.
// All take dark text, in both themes. No palette keeps this many apart for
// every reader, so a colour always comes with its category's name.
var palette = map[string]template.CSS{
	// memory and rows: warm
	"allocset": "#f09a28", "memcpy": "#f9e07a", "tuple": "#e8795a",
	// the way from a function to the executor: violet
	"snapshot": "#f0c4e6", "portal": "#9f86e0", "spi": "#d9b0f0",
	// execution: blue
	"executor": "#4e9be0", "expression": "#b0dbf7", "numeric": "#6fb1d6", "text": "#c5d3f7",
	"json": "#7f9fe6", "sort": "#a3e0ee", "hash": "#58b3cc",
	// storage: teal
	"scan": "#2fae96", "index": "#b4e8d6", "modify": "#5fbf9f", "toast": "#cdeccb",
	"copy": "#7fbf9a", "buffer": "#9fe3d2", "smgr": "#5aa7a0",
	// languages: olive
	"interpreter": "#b3c23a", "jit": "#e0e89a",
	// preparing a statement: rose
	"parse": "#ffb8c6", "plan": "#e0739a", "catalog": "#f5d0c0", "utility": "#cf8fa6",
	// keeping it safe: earth
	"transaction": "#d9b98a", "lock": "#b58a5c", "wal": "#eed9a6", "protocol": "#c0a090", "backend": "#e3d5c8",
	"workload": "#d3ec8c",
	// outside PostgreSQL's code, or unknown: grey
	"support": "#aab2bd", "kernel": "#8494ad", "waiting": "#dde2e9", "other": "#b9b4ac",
	"unnamed": "#98948e", "unlisted": "#d4d2ce",
}

func colour(category string) template.CSS {
	if c, ok := palette[category]; ok {
		return c
	}
	return palette["other"]
}

func about(category string) string {
	for _, c := range attribute.Categories() {
		if c.ID == category {
			return c.About
		}
	}
	return ""
}

// legend lists the categories that are wide enough to see in some bar.
func legend(stacks doc.Stacks) []string {
	var list []string
	for _, c := range attribute.Categories() {
		shows := func(s doc.Stack) bool {
			return slices.ContainsFunc(s.Parts, func(p doc.Part) bool { return p.Category == c.ID && p.Share*s.Length >= 0.004 })
		}
		if slices.ContainsFunc(stacks, shows) {
			list = append(list, c.ID)
		}
	}
	return list
}
