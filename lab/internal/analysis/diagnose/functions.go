package diagnose

import (
	"fmt"
	"slices"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

// runsOften takes those of some stacks whose innermost line of PL/pgSQL does.
func (e *evidence) runsOften(takes func(attribute.Placed) bool) func(attribute.Placed) bool {
	return func(s attribute.Placed) bool {
		return e.Places[e.nearest(s.Place, record.InLine)].Calls >= often && takes(s)
	}
}

// exceptionBlock finds the subtransactions of a block that runs often, and the errors that it catches.
func exceptionBlock(e *evidence) []suspicion {
	beginsOrEnds := under("BeginInternalSubTransaction", "ReleaseCurrentSubTransaction")
	catches := under("RollbackAndReleaseCurrentSubTransaction", "CopyErrorData", "FlushErrorState")
	raises := under("errstart", "errstart_cold", "errmsg", "errmsg_internal", "errfinish")
	subtransactions := e.stacks.that(e.runsOften(beginsOrEnds))
	blocks := map[int]bool{}
	for _, s := range subtransactions {
		blocks[e.nearest(s.Place, record.InLine)] = true
	}
	// An error that nothing catches would have ended the run, so without those, what is raised is a notice.
	hasErrors := len(blocks) > 0 && e.stacks.shareOf(catches) > 0
	takes := e.runsOften(func(s attribute.Placed) bool {
		// A block's line has its own time, unless the user has written its statements on that line too.
		computes := slices.Contains([]string{"expression", "numeric", "text", "json", "workload"}, s.Category)
		return blocks[s.Place] && !computes || hasErrors && (catches(s) || raises(s))
	})
	return []suspicion{{takes: takes, explain: func(taken) verdict {
		id, _ := subtransactions.heaviest(e.ownerOf(record.InLine))
		v := verdict{
			place: id,
			text: fmt.Sprintf("The block%s has an EXCEPTION clause, so it starts a subtransaction at "+
				"each of %s", e.in(id), several(e.Places[id].Calls, "run")),
			fix: "test for the case in advance, as with IF FOUND or ON CONFLICT, or move the EXCEPTION " +
				"clause out of the loop",
		}
		if hasErrors {
			v.text += ", and some of those raise an error"
		}
		return v
	}}}
}

// repeatedCopying finds a line that spends most of its time on copies, as one that appends to a value does.
func repeatedCopying(e *evidence) (found []suspicion) {
	for _, id := range e.costly(record.InLine) {
		share := func(categories ...string) float64 {
			return e.stacks.shareOf(func(s attribute.Placed) bool {
				return s.Place == id && slices.Contains(categories, s.Category)
			}) / e.below[id]
		}
		// A large copy also takes memory from the kernel, and that can cost more than the copying.
		if e.Places[id].Calls < often || share(record.Copying) < 0.1 ||
			share(record.Copying, record.Allocating, "kernel") < 0.5 {
			continue
		}
		found = append(found, suspicion{takes: only(id), explain: fixed(verdict{
			place: id,
			text: fmt.Sprintf("The statement%s, %s, copies a large value at each of %s", e.in(id),
				quoted(e.Places[id].Text), several(e.Places[id].Calls, "run")),
			fix: "build the value once, with string_agg, array_agg or jsonb_agg",
		})})
	}
	return found
}

// calledOften gives the functions that a costly place calls often, the innermost first.
func (e *evidence) calledOften() (ids []int) {
	for id, place := range slices.Backward(e.Places) {
		if place.Kind == record.InFunction && place.Calls >= often && e.below[place.Parent] >= LeastShare {
			ids = append(ids, id)
		}
	}
	return ids
}

// calls takes a function's stacks. Those that start and end each call are at its caller's place, and go to
// the function that is called most often from there.
func (e *evidence) calls(function int) func(attribute.Placed) bool {
	caller := e.Places[function].Parent
	isMostCalled := !slices.ContainsFunc(e.childrenOf(caller, record.InFunction), func(other int) bool {
		return e.Places[other].Calls > e.Places[function].Calls
	})
	// A place within a function has that function's handler on its stack too.
	startsCall := func(s attribute.Placed) bool {
		return e.Places[caller].Kind == record.InNode &&
			s.IsBelow("standard_ExecutorRun", "plpgsql_call_handler", "fmgr_security_definer", "fmgr_sql")
	}
	return func(s attribute.Placed) bool {
		return e.within(function)(s) || isMostCalled && s.Place == caller && startsCall(s)
	}
}

// notInlined finds a SQL function that is called as a function, and not as a part of its caller's plan.
func notInlined(e *evidence) (found []suspicion) {
	for _, id := range e.calledOften() {
		if e.Functions[id].Language != "sql" {
			continue
		}
		why, fix := e.whyNotInlined(id)
		found = append(found, suspicion{takes: e.calls(id), explain: fixed(verdict{
			place: id, fix: fix,
			text: fmt.Sprintf("The SQL function %s is called %s and not inlined%s", e.Places[id].Name,
				several(e.Places[id].Calls, "time"), why),
		})})
	}
	return found
}

// whyNotInlined gives the end of a sentence, and the fix. It follows the planner's inline_function().
func (e *evidence) whyNotInlined(id int) (why, fix string) {
	const rewrite = "write its body into the query that calls it"
	f := e.Functions[id]
	statements := e.childrenOf(id, record.InStatement)
	isQuery := func(statement int) bool {
		return slices.ContainsFunc(e.childrenOf(statement, record.InNode), func(node int) bool {
			return e.Places[node].Name != "Result" || len(e.childrenOf(node, record.InNode)) > 0
		})
	}
	switch {
	case f.IsDefiner:
		return ", because it is SECURITY DEFINER", "call it once for many rows, or with fewer rows"
	case len(statements) > 1:
		return ", because it has several statements", rewrite
	case !f.ReturnsSet && slices.ContainsFunc(statements, isQuery):
		return ", because its body is more than an expression",
			rewrite + " as a join, or have it return a table and call it in FROM"
	case f.HasSettings:
		return ", because it has a SET clause",
			"drop the SET clause, and qualify the names in its body if that set search_path"
	case f.ReturnsSet && (f.Volatility == "VOLATILE" || f.IsStrict):
		return ", because it returns a set and is VOLATILE or STRICT",
			"if it only reads, declare it STABLE and not STRICT, and call it in FROM"
	case f.ReturnsSet:
		return "", "call it in FROM, with arguments that are neither volatile nor subqueries"
	case f.IsStrict:
		return ", perhaps because it is STRICT and its body is not", "declare it without STRICT"
	case f.Volatility != "VOLATILE":
		return ", perhaps because it is " + f.Volatility + " and its body is not",
			"declare it with the volatility of what it calls"
	}
	return ", perhaps because it uses a costly or volatile argument twice", rewrite
}

// functionPerRow finds what is left of a function that a query calls for each row.
func functionPerRow(e *evidence) (found []suspicion) {
	for _, id := range e.calledOften() {
		isHeavy := func(line int) bool { return e.Places[line].Calls > often*e.Places[id].Calls }
		hasOwnLoop := slices.ContainsFunc(e.childrenOf(id, record.InLine), isHeavy)
		queries := e.Places[e.nearest(e.Places[id].Parent, record.InStatement)].Calls
		if hasOwnLoop || e.parent(id).Kind != record.InNode || e.Places[id].Calls < often*queries {
			continue
		}
		found = append(found, suspicion{takes: e.calls(id), explain: fixed(verdict{
			place: id,
			text: fmt.Sprintf("The function %s is called %s, once for each row of the %s%s",
				e.Places[id].Name, several(e.Places[id].Calls, "time"),
				e.parent(id).Title(), e.in(e.Places[id].Parent)),
			fix: "do its work in that query, or in a SQL function of one expression, which can be inlined",
		})})
	}
	return found
}
