package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// scans gives the costly scans of tables that were inspected.
func (e *evidence) scans() []int {
	return slices.DeleteFunc(e.costly(record.InNode), func(id int) bool { return e.Nodes[id].Table == "" })
}

// invariantPerRow finds a filter that calls a function for each row, with nothing from that row.
func invariantPerRow(e *evidence) (found []suspicion) {
	for _, id := range e.scans() {
		node := e.Nodes[id]
		seen := e.perLoop(id, node.Rows+node.RemovedRows)
		for _, invariant := range node.Invariants {
			// The server's own volatile functions, such as random(), are meant to run for each row.
			if seen < often || invariant.IsVolatile && len(e.childrenOf(id, record.InFunction)) == 0 {
				continue
			}
			filter, fix := "its filter", "put that in a subselect, as in (SELECT f()), which runs once"
			if node.RowSecurity {
				filter = "its filter, which has the table's policies"
				fix = "in the policy or the query, " + fix
			}
			if invariant.IsVolatile {
				fix = "if one value will do for all the rows, " + fix
			}
			if _, index := whyNoIndex(node); discardsRows(node) && len(node.Comparisons) > 0 {
				fix += "; and as the scan keeps few rows, " + index
			}
			found = append(found, suspicion{
				takes: e.calling(id, invariant.Functions),
				explain: fixed(verdict{
					place: id, fix: fix,
					text: fmt.Sprintf("%s works out %s again for each of %s in %s", e.node(id),
						condition(invariant.SQL), several(seen, "row"), filter),
				}),
			})
		}
	}
	return found
}

// calling takes the stacks in which a node has called any of those functions, whatever their language.
func (e *evidence) calling(node int, functions []string) func(attribute.Placed) bool {
	var called []func(attribute.Placed) bool
	for _, id := range e.childrenOf(node, record.InFunction) {
		if slices.Contains(functions, e.Functions[id].Name) {
			called = append(called, e.within(id))
		}
	}
	inC := func(s attribute.Placed) bool { return s.Place == node && s.IsUnder(functions...) }
	return anyOf(append(called, inC))
}

// reading takes the stacks in which a scan reads and filters rows. They leave out its work on the rows that
// it keeps, which any other way to find those would do too.
func (e *evidence) reading(scan int) func(attribute.Placed) bool {
	node := e.Nodes[scan]
	filters, outputs := e.calling(scan, node.FilterFunctions), e.calling(scan, node.OutputFunctions)
	return func(s attribute.Placed) bool {
		inIndex := e.Places[s.Place].Parent == scan && e.isBitmap(s.Place)
		sleeps := strings.HasPrefix(s.Wait, "Timeout:")
		return filters(s) || inIndex || s.Place == scan && !outputs(s) && !sleeps
	}
}

func (e *evidence) isBitmap(id int) bool {
	return e.Places[id].Kind == record.InNode && strings.HasPrefix(e.Places[id].Name, "Bitmap")
}

// deadRows finds a scan that reads far more pages than its live rows need.
func deadRows(e *evidence) (found []suspicion) {
	for _, id := range e.scans() {
		if !e.readsDeadRows(id) {
			continue
		}
		node := e.Nodes[id]
		reads := fmt.Sprintf("%s reads %s for %s%s", e.node(id), several(e.perLoop(id, node.Pages), "page"),
			several(e.perLoop(id, node.Rows+node.RemovedRows), "live row"), e.inEachLoop(id))
		v := verdict{
			place: id,
			text:  reads + ", as the table is mostly dead row versions or the space that those left",
			fix:   "run VACUUM FULL " + node.Table + ", and look for what keeps autovacuum from that table",
		}
		if e.isRewrittenOften(e.Places[id].Relation) {
			v.text = reads + ", checking the row versions that this transaction has itself replaced"
			v.fix = "change each row once, as by adding up in a variable first, or commit in between"
		}
		found = append(found, suspicion{takes: e.reading(id), explain: fixed(v)})
	}
	return found
}

func (e *evidence) readsDeadRows(id int) bool {
	const (
		fewestPages = 4
		// mostLive is the part of a page's room that live rows take.
		mostLive = 0.2
		// An index scan takes a few pages to find each row, even if all are live.
		pagesToFindRow = 8
	)
	node := e.Nodes[id]
	seen := node.Rows + node.RemovedRows
	if node.Pages < fewestPages || len(slices.DeleteFunc(slices.Clone(e.children[id]), e.isBitmap)) > 0 {
		return false // The pages of its subqueries and functions may be among its own.
	}
	own := e.stacks.that(only(id))
	if own.mostly(under(slices.Concat(node.FilterFunctions, node.OutputFunctions)...)) {
		return false // So may those of its functions in C, such as the pages of large values.
	}
	if strings.HasSuffix(e.Places[id].Name, "Seq Scan") {
		return seen < mostLive*node.RowsPerPage*node.Pages
	}
	return node.Pages > pagesToFindRow*max(1, seen) &&
		own.mostly(under("heap_hot_search_buffer", "heap_page_prune_opt", "heapam_index_fetch_tuple"))
}

func (e *evidence) isRewrittenOften(table string) bool {
	for id, place := range e.Places {
		changesRows := place.Name == "Update" || place.Name == "Delete" || place.Name == "Merge"
		if changesRows && place.Relation == table && e.Nodes[id].Loops >= often {
			return true
		}
	}
	return false
}

// rowsDiscarded finds a scan whose filter keeps few of its rows. The scans of a table's partitions are one.
func rowsDiscarded(e *evidence) (found []suspicion) {
	type identity struct {
		statement     int
		table, filter string
	}
	var scans []int
	for id := range e.Places {
		if e.Nodes[id].Table != "" && e.below[e.nearest(id, record.InStatement)] >= LeastShare {
			scans = append(scans, id)
		}
	}
	for _, group := range stats.GroupBy(scans, func(id int) identity {
		return identity{e.nearest(id, record.InStatement), e.Nodes[id].Table, e.Nodes[id].Filter}
	}) {
		first := group[0]
		all := e.Nodes[first]
		all.Rows, all.RemovedRows, all.EstimatedRows = 0, 0, 0
		var readers []func(attribute.Placed) bool
		for _, id := range group {
			all.Rows += e.perLoop(id, e.Nodes[id].Rows)
			all.RemovedRows += e.perLoop(id, e.Nodes[id].RemovedRows)
			all.EstimatedRows += e.perLoop(id, e.Nodes[id].EstimatedRows)
			readers = append(readers, e.reading(id))
		}
		if !discardsRows(all) {
			continue
		}
		subject := e.node(first)
		if len(group) > 1 {
			subject = fmt.Sprintf("The scan of %s%s, in %d parts,", all.Table, e.in(first), len(group))
		}
		found = append(found, suspicion{takes: anyOf(readers), explain: func(t taken) verdict {
			why, fix := whyNoIndex(all)
			if t.mostly(checksForeignKey) {
				subject += ", for a foreign key,"
			}
			return verdict{place: first, fix: fix, text: fmt.Sprintf(
				"%s reads %s to keep %s%s, by the filter %s%s", subject,
				several(all.Rows+all.RemovedRows, "row"), amount(all.Rows),
				e.inEachLoop(first), condition(all.Filter), why)}
		}})
	}
	return found
}

func discardsRows(node record.InspectedNode) bool {
	// An index seldom gains much for more than that part of a table, or in a table of fewer rows.
	const mostKept, fewestRemoved = 0.1, 300
	return node.RemovedRows >= fewestRemoved && node.Rows <= mostKept*(node.Rows+node.RemovedRows)
}
