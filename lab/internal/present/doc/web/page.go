// Package web lays a document out as one HTML file that needs no network.
// Everything but the flame graph is drawn here, so it shows without scripts.
package web

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"

	"splab/lab/internal/present/doc"
)

//go:embed assets
var assets embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"kind":    func(b doc.Block) string { return reflect.TypeOf(b).Name() },
		"percent": percent,
		"colour":  colour,
		"about":   about,
		"span":    span,
		"table":   newTable,
		"short":   short,
		"opening": opening,
		"stacks":  newStacks,
		"name":    name,
		"plot":    newPlot,
		"scatter": newScatter,
	}).ParseFS(assets, "assets/*.html"))
})

type page struct {
	doc.Doc
	Flames  *flameData // nil without profiles
	Style   template.CSS
	Script  template.JS
	Licence string
}

// Write writes d as a page, with flame graphs of the profiles.
func Write(w io.Writer, d doc.Doc, profiles ...Profile) error {
	p := page{Doc: d, Flames: newFlameData(profiles)}
	p.Style = template.CSS(asset("page.css", "table.css", "figures.css", "flame.css", "annotated.css"))
	p.Sections = slices.DeleteFunc(slices.Clone(d.Sections), func(s doc.Section) bool {
		return len(s.Blocks) == 0 && (!d.Article || s.Title == "") || s.ID == "flames" && p.Flames == nil
	})
	p.Script = template.JS(asset("page.js"))
	if p.Flames != nil {
		p.Script += template.JS(asset("d3-flame-graph.min.js", "flamealign.js", "flametree.js",
			"flamesearch.js", "flame.js"))
		p.Licence = asset("d3-flame-graph.LICENSE")
	}
	return templates().ExecuteTemplate(w, "page.html", p)
}

func asset(names ...string) string {
	var all []byte
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // the names are constants, and the files are embedded
		}
		all = append(all, data...)
	}
	return string(all)
}

func percent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*min(1, max(0, fraction))) }

// span places a box between two fractions of its parent's width.
func span(a, b float64) template.CSS {
	left := min(1, max(0, min(a, b)))
	right := min(1, max(a, b))
	return template.CSS("left:" + percent(left) + ";width:" + percent(right-left))
}

// short names a section in the menu.
func short(s doc.Section) string {
	return cmp.Or(s.Menu, strings.ToUpper(s.ID[:1])+s.ID[1:])
}

// opening is the index of the option to show first.
func opening(c doc.Choice) int {
	return max(0, slices.IndexFunc(c.Options, func(o doc.Option) bool { return o.Featured }))
}
