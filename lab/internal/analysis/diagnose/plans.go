package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

// jitCompiling finds compiling that takes over half as long as all the rest, which JIT seldom saves.
func jitCompiling(e *evidence) []suspicion {
	takes := func(s attribute.Placed) bool { return e.Places[s.Place].Kind == record.InCompiling }
	if e.stacks.shareOf(takes) < 1.0/3 {
		return nil
	}
	return []suspicion{{takes: takes, explain: func(t taken) verdict {
		id, _ := t.heaviest(e.ownerOf(record.InStatement))
		return verdict{
			place: id, text: e.statement(id) + " is compiled by JIT each time that it runs",
			fix: "set jit = off for it, or raise jit_above_cost",
		}
	}}}
}

// lowEstimate finds a nested loop that the planner chose for far fewer outer rows than came.
func lowEstimate(e *evidence) (found []suspicion) {
	for _, id := range e.costly(record.InNode) {
		inputs := e.inputs(id)
		if e.Places[id].Name != "Nested Loop" || len(inputs) < 2 || !e.isUnderestimated(inputs[0]) {
			continue
		}
		// One lookup in an index for each row may be the best plan for any number of rows.
		if inner := e.Nodes[inputs[1]]; inner.Rows+inner.RemovedRows < often {
			continue
		}
		origin := inputs[0]
		for i := 0; i >= 0; {
			if i = slices.IndexFunc(e.inputs(origin), e.isUnderestimated); i >= 0 {
				origin = e.inputs(origin)[i]
			}
		}
		node := e.Nodes[origin]
		fix := "give the planner a better estimate there, as by ROWS on a function or by an analyzed table"
		if node.Table != "" {
			fix = "run ANALYZE " + node.Table + ", and CREATE STATISTICS on the columns or expressions of " +
				"its filter"
		}
		takes := func(s attribute.Placed) bool { return s.Place == id || e.within(inputs[1])(s) }
		found = append(found, suspicion{takes: takes, explain: fixed(verdict{
			place: origin, fix: fix,
			text: fmt.Sprintf("%s gives %s where the planner expected %s, so a Nested Loop runs its inner "+
				"side %s", e.node(origin), several(node.Rows, "row"), amount(node.EstimatedRows),
				several(e.Nodes[inputs[1]].Loops, "time")),
		})})
	}
	return found
}

// inputs are the nodes just below one, the outer side first.
func (e *evidence) inputs(id int) []int {
	inputs := slices.DeleteFunc(e.childrenOf(id, record.InNode), func(child int) bool {
		return e.Nodes[child].IsSubplan
	})
	slices.SortFunc(inputs, func(a, b int) int { return e.Places[a].Number - e.Places[b].Number })
	return inputs
}

func (e *evidence) isUnderestimated(id int) bool {
	const factor = 20
	return e.Nodes[id].Rows >= max(often, factor*e.Nodes[id].EstimatedRows)
}

// subplanPerRow finds a subquery that runs again for each row of the query around it.
func subplanPerRow(e *evidence) (found []suspicion) {
	for _, id := range e.costly(record.InNode) {
		node := e.Nodes[id]
		outer := e.Places[id].Parent
		if !node.IsSubplan || node.Loops < often*max(1, e.Places[e.nearest(id, record.InStatement)].Calls) {
			continue
		}
		v := verdict{
			place: id,
			text: fmt.Sprintf("A subquery%s runs %s, once for each row of the %s", e.in(id),
				several(node.Loops, "time"), e.Places[outer].Title()),
			fix: "rewrite it as a join, or as an IN or EXISTS that the planner can join or hash",
		}
		if e.Nodes[outer].RowSecurity {
			v.text += ", which has the table's policies"
		}
		for _, scan := range e.scans() {
			if e.within(id)(attribute.Placed{Place: scan}) && discardsRows(e.Nodes[scan]) {
				_, fix := whyNoIndex(e.Nodes[scan])
				v.text += fmt.Sprintf(", and each time reads %s of %s",
					several(e.Nodes[scan].Rows+e.Nodes[scan].RemovedRows, "row"), e.Nodes[scan].Table)
				v.fix += "; or " + fix
				break
			}
		}
		found = append(found, suspicion{takes: e.within(id), explain: fixed(v)})
	}
	return found
}

// sortForLimit finds a Sort of many rows of a table, or of its parts, of which a LIMIT keeps few.
func sortForLimit(e *evidence) (found []suspicion) {
	const mostKept = 0.01
	for _, id := range e.costly(record.InNode) {
		inputs, limit := e.inputs(id), e.Places[id].Parent
		if e.Places[limit].Name == "Gather Merge" {
			limit = e.Places[limit].Parent
		}
		if e.Places[id].Name != "Sort" || e.Places[limit].Name != "Limit" || len(inputs) != 1 {
			continue
		}
		scans := inputs
		if strings.HasSuffix(e.Places[inputs[0]].Name, "Append") {
			scans = e.inputs(inputs[0])
		}
		takes := []func(attribute.Placed) bool{only(id)}
		var tables []string
		for _, scan := range scans {
			takes = append(takes, e.reading(scan))
			tables = append(tables, e.Nodes[scan].Table)
		}
		// The Sort gives the rows of an OFFSET too, which an index would not spare.
		sorted, given := e.perLoop(inputs[0], e.Nodes[inputs[0]].Rows), e.Nodes[id].Rows
		if tables == nil || slices.Contains(tables, "") || given == 0 || given > mostKept*sorted {
			continue
		}
		names := record.Some(slices.Compact(tables), ", ")
		found = append(found, suspicion{takes: anyOf(takes), explain: fixed(verdict{
			place: id,
			text: fmt.Sprintf("%s reads %s of %s, for a LIMIT that keeps %s", e.node(id),
				several(sorted, "row"), names, amount(e.Nodes[limit].Rows)),
			fix: "give " + names + " an index on what the ORDER BY has, after any columns that the " +
				"query compares with =",
		})})
	}
	return found
}

// spill finds a node that outgrows work_mem.
func spill(e *evidence) (found []suspicion) {
	const megabyte = 1 << 20
	for _, id := range e.costly(record.InNode) {
		if bytes := e.Nodes[id].TempBytes; bytes >= megabyte/10 {
			found = append(found, suspicion{takes: only(id), explain: fixed(verdict{
				place: id,
				text: fmt.Sprintf("%s outgrows work_mem, and writes %s MB to temporary files", e.node(id),
					amount(bytes/megabyte)),
				fix: "give it fewer or narrower rows, or raise work_mem, which may save only a part of that",
			})})
		}
	}
	return found
}
