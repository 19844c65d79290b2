package web

import (
	"html/template"
	"slices"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
)

// No palette keeps so many categories apart for every reader, so a colour always
// comes with its category's name.
func colour(id string) template.CSS {
	category, _ := attribute.CategoryOf(id)
	return template.CSS(category.Colour)
}

func about(id string) string {
	category, _ := attribute.CategoryOf(id)
	return category.About
}

// thinnestInLegend is the part of the longest bar that a category needs, to be seen.
const thinnestInLegend = 0.004

// legend lists the categories that are wide enough to see in some bar.
func legend(stacks doc.Stacks) []string {
	var list []string
	for _, c := range attribute.Categories() {
		shows := func(s doc.Stack) bool {
			return slices.ContainsFunc(s.Parts, func(p doc.Part) bool {
				return p.Category == c.ID && p.Share*s.Length >= thinnestInLegend
			})
		}
		if slices.ContainsFunc(stacks, shows) {
			list = append(list, c.ID)
		}
	}
	return list
}
