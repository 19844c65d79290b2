package web

import (
	"html/template"

	"splab/lab/internal/analysis/attribute"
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

func name(id string) string {
	category, _ := attribute.CategoryOf(id)
	return category.Name()
}
