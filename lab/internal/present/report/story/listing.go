package story

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file lists whole functions, with each line's figures in the margin.

// leastListed is the share of a profile that makes a function costly.
const leastListed = 0.05

// listedSide is one profile's functions, and how to print their figures.
type listedSide struct {
	// name is empty if there is no other side.
	name     string
	listings []record.Listing
	measure
}

// version is one function as a side has it. Lines that the other listing lacks get the mark.
func (s listedSide) version(l record.Listing, other *record.Listing, mark string) doc.Version {
	unlessZero := func(value float64, say func(float64) string) string {
		if value == 0 {
			return ""
		}
		return say(value)
	}
	percent := func(share float64) string { return number.Percent(share, s.decimals()) }
	whole := func(n int) doc.Cell {
		return text(unlessZero(float64(n), func(float64) string { return strconv.Itoa(n) }))
	}
	t := doc.Table{Columns: []doc.Column{
		{}, words(path.Base(l.File)), words("line"), callsColumn(s.unit), words(s.heading), words("share"),
		words("with calls"),
	}}
	for _, line := range l.Lines {
		var time, withCalls string
		if s.total != nil {
			time = unlessZero(line.Share*s.total.Value, s.scale.Format)
		}
		if line.ShareWithCalls > line.Share+1e-9 {
			withCalls = percent(line.ShareWithCalls)
		}
		t.Rows = append(t.Rows, doc.Row{Cells: []doc.Cell{
			{}, whole(line.FileLine), whole(line.Number),
			text(unlessZero(line.Calls, number.Count)), text(time), text(unlessZero(line.Share, percent)),
			text(withCalls),
		}})
	}
	t = tidy(t) // which keeps the first column, even if it is empty

	v := doc.Version{Caption: l.Function + unlessBlank(" in %s", s.name) + ": " + s.say(l.Share)}
	for _, column := range t.Columns[1:] {
		v.Headings = append(v.Headings, column.Title)
	}
	inOther := textsOf(other)
	for i, line := range l.Lines {
		if i > 0 && max(line.Number, line.FileLine) > max(l.Lines[i-1].Number, l.Lines[i-1].FileLine)+1 {
			v.Lines = append(v.Lines, doc.CodeLine{Margin: make([]string, len(v.Headings)), Code: "..."})
		}
		code := doc.CodeLine{Code: line.Text, Heat: line.Share}
		for _, cell := range t.Rows[i].Cells[1:] {
			code.Margin = append(code.Margin, cell.Text)
		}
		if other != nil && !inOther[strings.TrimSpace(line.Text)] && isWhole(*other) {
			code.Mark = mark
		}
		v.Lines = append(v.Lines, code)
	}
	return v
}

// textsOf has the lines of a listing, which may be nil, without their indentation. It has the empty line.
func textsOf(l *record.Listing) map[string]bool {
	texts := map[string]bool{"": true}
	if l != nil {
		for _, line := range l.Lines {
			texts[strings.TrimSpace(line.Text)] = true
		}
	}
	return texts
}

// isWhole is false for a long function that lacks some lines.
func isWhole(l record.Listing) bool {
	at := func(i int) int { return max(l.Lines[i].Number, l.Lines[i].FileLine) }
	return len(l.Lines) == 0 || at(len(l.Lines)-1)-at(0) < len(l.Lines)
}

// versions are one function's listings on two sides. Either may be nil.
type versions struct{ base, new *record.Listing }

// pairListings finds each function of one side on the other: by its signature, or else by its name.
// If the costliest of both sides are left over, the one has replaced the other.
func pairListings(base, new []record.Listing) (pairs []versions) {
	for i := range new {
		pairs = append(pairs, versions{new: &new[i]})
	}
	left := make([]*record.Listing, len(base))
	for i := range base {
		left[i] = &base[i]
	}
	for _, isSame := range []func(b, n *record.Listing) bool{
		func(b, n *record.Listing) bool { return b.Signature != "" && b.Signature == n.Signature },
		func(b, n *record.Listing) bool { return b.Function == n.Function },
		func(b, n *record.Listing) bool { return b == &base[0] && n == &new[0] },
	} {
		left = slices.DeleteFunc(left, func(b *record.Listing) bool {
			at := slices.IndexFunc(pairs, func(p versions) bool {
				return p.base == nil && b.InC == p.new.InC && isSame(b, p.new)
			})
			if at >= 0 {
				pairs[at].base = b
			}
			return at >= 0
		})
	}
	for _, b := range left {
		pairs = append(pairs, versions{base: b})
	}
	return pairs
}

// listedFunctions has an option for each costly function, and always one for the first. base may be the
// zero side. The function that was asked for comes first, and then those with the most time.
func listedFunctions(base, new listedSide, isAskedFor bool) (options []doc.Option) {
	time := func(s listedSide, l *record.Listing) float64 {
		switch {
		case l == nil:
			return 0
		case s.total == nil:
			return l.Share
		}
		return l.Share * s.total.Value
	}
	pairs := pairListings(base.listings, new.listings)
	if !isAskedFor {
		most := func(v versions) float64 { return max(time(base, v.base), time(new, v.new)) }
		slices.SortStableFunc(pairs, func(a, b versions) int { return cmp.Compare(most(b), most(a)) })
	}
	isCostly := func(l *record.Listing) bool { return l != nil && l.Share >= leastListed }
	for i, pair := range pairs {
		if i > 0 && !isCostly(pair.base) && !isCostly(pair.new) {
			continue
		}
		var block doc.Annotated
		if pair.base != nil {
			block = append(block, base.version(*pair.base, pair.new, "-"))
		}
		if pair.new != nil {
			block = append(block, new.version(*pair.new, pair.base, "+"))
		}
		options = append(options, doc.Option{
			Name: cmp.Or(pair.new, pair.base).Function, Featured: i == 0, Blocks: []doc.Block{block},
		})
	}
	return options
}

// listingSection has the first function in any format, and on a page the other costly ones too.
func listingSection(base, new listedSide, view record.View) doc.Section {
	section := doc.Section{ID: "code", Title: "In the code"}
	if options := listedFunctions(base, new, view.Under != ""); options != nil {
		section.Blocks = []doc.Block{doc.Choice{Label: "Function", Options: options}}
		if len(new.listings) > 1 && view.Under == "" {
			section.Blocks = append(section.Blocks, doc.Note("--under FUNCTION lists another."))
		}
	}
	return section
}

func explainedCode(e record.Explanation) doc.Section {
	return listingSection(listedSide{}, listedSide{listings: e.Listings, measure: measureOf(e)}, e.View)
}

// changedCode has times in the margin only if the diff is in wall time per unit, as the shares are of that.
func changedCode(d record.Diff) doc.Section {
	base := listedSide{name: "the base", listings: d.BaseListings}
	new := listedSide{name: "the new profile", listings: d.NewListings}
	if d.Unit.Quantity == record.TimePerUnit {
		times := number.TimeScale(d.Total.Base, d.Total.New)
		base.measure = newMeasure(&record.Estimate{Value: d.Total.Base}, d.Unit.Per, times)
		new.measure = newMeasure(&record.Estimate{Value: d.Total.New}, d.Unit.Per, times)
	}
	return listingSection(base, new, d.View)
}

// code has each result's costly functions, beside those of its baseline. Only a page shows it.
func (r *run) code() []doc.Block {
	side := func(res *record.Result) listedSide {
		if res == nil {
			return listedSide{}
		}
		return listedSide{name: res.Name, listings: res.Listings, measure: r.measure(res)}
	}
	choice := doc.Choice{Label: "Result"}
	for _, res := range r.profiled() {
		isBaseline := func(other *record.Result) bool { return other.Baseline == res.Name }
		if res.Baseline == "" && slices.ContainsFunc(r.profiled(), isBaseline) {
			continue
		}
		option := doc.Option{Name: res.Name}
		for _, function := range listedFunctions(side(r.Result(res.Baseline)), side(res), false) {
			option.Blocks = append(option.Blocks, function.Blocks...)
		}
		switch {
		case option.Blocks == nil:
		case res == r.found.Focus: // a page opens the first option, if none is featured
			choice.Options = slices.Insert(choice.Options, 0, option)
		default:
			choice.Options = append(choice.Options, option)
		}
	}
	if choice.Options == nil {
		return nil
	}
	return []doc.Block{choice}
}
