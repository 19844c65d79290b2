package web

import (
	"math"
	"slices"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// Profile is one flame graph.
type Profile struct {
	Name string
	// Base names the profile that this one is compared with at first. It is empty for a baseline.
	Base string
	// Build tells builds apart. Between two, the same work is looked for under different callers.
	Build string
	// Unit is that of the stacks' weights.
	Unit   record.Unit
	Stacks []attribute.Stack
	// Culprits are those of the difference from Base. Their names have no question mark.
	Culprits map[string]doc.Culprit
}

// flameData is what flame.js reads. Each name is stored once.
type flameData struct {
	Names      []string            `json:"names"`
	Rewrites   []attribute.Rewrite `json:"rewrites"`
	Categories []flameCategory     `json:"categories"`
	Profiles   []flameProfile      `json:"profiles"`
}

type flameCategory struct {
	ID     string `json:"id"`
	Label  string `json:"label"`
	Colour string `json:"colour"`
}

type flameProfile struct {
	Name  string      `json:"name"`
	Base  string      `json:"base"`
	Build string      `json:"build"`
	Unit  record.Unit `json:"unit"`
	Total float64     `json:"total"`
	// Culprits is nil if there are none.
	Culprits map[string]doc.Culprit `json:"culprits"`
	// Nodes is the call tree in preorder, four numbers a node: its depth from
	// 1, its name, its category, and its own share of Total in billionths.
	Nodes []int `json:"nodes"`
}

func newFlameCategory(id string) flameCategory {
	category, _ := attribute.CategoryOf(id)
	if id == attribute.SQL.ID {
		category = attribute.SQL
	}
	return flameCategory{ID: id, Label: category.Name(), Colour: category.Colour}
}

// deepest bounds a graph's height. The time of deeper frames stays with the
// last one drawn.
const deepest = 300

func newFlameData(profiles []Profile) *flameData {
	data := &flameData{Rewrites: attribute.NameRewrites()}
	names := map[string]int{}
	categories := map[string]int{}
	intern := func(f attribute.Frame) (name, category int) {
		if _, ok := names[f.Name]; !ok {
			names[f.Name] = len(data.Names)
			data.Names = append(data.Names, f.Name)
		}
		if _, ok := categories[f.Category]; !ok {
			categories[f.Category] = len(data.Categories)
			data.Categories = append(data.Categories, newFlameCategory(f.Category))
		}
		return names[f.Name], categories[f.Category]
	}
	for _, p := range profiles {
		out := flameProfile{Name: p.Name, Base: p.Base, Build: p.Build, Unit: p.Unit, Culprits: p.Culprits}
		for _, s := range p.Stacks {
			out.Total += s.Weight
		}
		if !(out.Total > 0) {
			continue
		}
		// Stacks are sorted, so each shares what it can with the one before.
		var previous []attribute.Frame
		for _, s := range p.Stacks {
			frames := s.Frames
			if len(frames) > deepest {
				frames = append(slices.Clone(frames[:deepest]), attribute.Frame{
					Name: "[deeper frames]", Category: frames[len(frames)-1].Category,
				})
			} else if len(frames) == 0 {
				frames = []attribute.Frame{{Name: "[unknown]", Category: "unnamed"}}
			}
			shared := 0
			for shared < min(len(previous), len(frames)-1) && previous[shared] == frames[shared] {
				shared++
			}
			for depth := shared; depth < len(frames); depth++ {
				name, category := intern(frames[depth])
				out.Nodes = append(out.Nodes, depth+1, name, category, 0)
			}
			out.Nodes[len(out.Nodes)-1] = int(math.Round(1e9 * s.Weight / out.Total))
			previous = frames
		}
		data.Profiles = append(data.Profiles, out)
	}
	if len(data.Profiles) == 0 {
		return nil
	}
	return data
}
