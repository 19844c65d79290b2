package diagnose

import (
	"fmt"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

// isFromC reports whether a function in C has run a statement. Such a function has no place of its own.
func (e *evidence) isFromC(statement int) bool {
	above := e.parent(statement).Kind
	return above == record.InNode || above == record.InStatement
}

// owning takes the stacks of some statements, but not those of the functions and statements that they call.
// It also takes those of their lines, which hand the statements to SPI.
func (e *evidence) owning(statements map[int]bool) (takes func(attribute.Placed) bool, owner func(int) int) {
	ofLine := map[int]int{}
	for id := range statements {
		if line := e.Places[id].Parent; e.Places[line].Kind == record.InLine {
			ofLine[line] = max(ofLine[line], id)
		}
	}
	owner = func(place int) int {
		id := e.nearest(place, record.InStatement, record.InLine, record.InFunction)
		if statements[id] {
			return id
		}
		return ofLine[id]
	}
	return func(s attribute.Placed) bool { return owner(s.Place) > 0 }, owner
}

func (e *evidence) statementsThat(are func(id int) bool) map[int]bool {
	found := map[int]bool{}
	for id, place := range e.Places {
		if place.Kind == record.InStatement && are(id) {
			found[id] = true
		}
	}
	return found
}

// replanning finds statements that are planned whenever they run.
func replanning(e *evidence) (found []suspicion) {
	phases := func(statements map[int]bool) func(attribute.Placed) bool {
		return func(s attribute.Placed) bool {
			phase := e.nearest(s.Place, record.InPlanning, record.InParsing, record.InStatement)
			return e.Places[phase].Kind != record.InStatement && statements[e.Places[phase].Parent]
		}
	}
	isReplanned := func(id int) bool {
		plannings := e.callsOf(id, record.InPlanning)
		return plannings > 0 && plannings >= e.Places[id].Calls/2
	}
	nested := e.statementsThat(func(id int) bool {
		function := e.nearest(id, record.InFunction)
		// A block and an old server's SQL function keep no plans from one execution to the next.
		keepsNone := e.Places[function].Name == record.DoBlock || e.Functions[function].Language == "sql"
		return e.Places[id].Parent != 0 && isReplanned(id) && (!keepsNone || e.Places[id].Calls >= often)
	})
	found = append(found, suspicion{takes: phases(nested), explain: e.explainReplanning})

	// Any statement that is sent as text is planned, so that is news only if it takes most of the time.
	sent := phases(e.statementsThat(func(id int) bool { return e.Places[id].Parent == 0 && isReplanned(id) }))
	if !e.stacks.mostly(sent) {
		return found
	}
	return append(found, suspicion{takes: sent, explain: func(t taken) verdict {
		id, _ := t.heaviest(e.ownerOf(record.InStatement))
		return verdict{
			place: id, text: e.statement(id) + " takes longer to plan than to run",
			fix: "prepare it once, with a generic plan, or give the planner fewer tables and partitions",
		}
	}})
}

func (e *evidence) explainReplanning(t taken) verdict {
	id, others := t.heaviest(e.ownerOf(record.InStatement))
	own := t.that(e.within(id))
	again := fmt.Sprintf("%s is planned again at each call (%s)", e.statement(id),
		several(e.callsOf(id, record.InPlanning), "time"))
	also := andOthers(others, "are", "query", "queries")
	isParsed := e.callsOf(id, record.InParsing) >= e.Places[id].Calls/2
	v := verdict{place: id, inC: e.isFromC(id)}
	switch {
	case isParsed && v.inC:
		v.text = again + ", because SPI is given its text each time" + also
		v.fix = "prepare it once, with SPI_prepare and SPI_keepplan"
	case isParsed && e.Functions[e.Places[id].Parent].Language == "sql":
		v.text = again + ", because a SQL function keeps no plan from one query to the next" + also
		v.fix = "write it in PL/pgSQL, which keeps its plans, or so that it can be inlined"
	case isParsed && own.mostly(under(runsText...)):
		v.text = again + ", because EXECUTE keeps no plan" + also
		v.fix = "write it as static SQL, with variables for its values"
	case isParsed:
		v.text = again + ", because its cached plan is discarded, as when its table is made or altered" + also
		v.fix = "create and alter its tables once, and not at each call"
	default:
		v.text = again + ", because the plan cache prefers custom plans" + also
		v.fix = "set plan_cache_mode = force_generic_plan on the function, if one plan suits all its values"
	}
	return v
}

// runsText are the functions of SPI that take a query's text.
var runsText = []string{
	"SPI_execute", "SPI_execute_extended", "SPI_execute_with_args", "SPI_cursor_parse_open",
	"SPI_cursor_open_with_args", "exec_stmt_dynexecute",
}

// selectInto finds an expression that goes through the executor, where an assignment would not.
func selectInto(e *evidence) []suspicion {
	takes, owner := e.owning(e.statementsThat(func(id int) bool {
		line, nodes := e.parent(id), e.childrenOf(id, record.InNode)
		return line.Kind == record.InLine && strings.HasPrefix(strings.ToLower(line.Text), "select") &&
			len(nodes) == 1 && e.Places[nodes[0]].Name == "Result" &&
			len(e.childrenOf(nodes[0], record.InNode)) == 0
	}))
	return []suspicion{{
		// The expression itself would cost the same in an assignment.
		takes: func(s attribute.Placed) bool { return takes(s) && e.Places[s.Place].Kind != record.InNode },
		explain: func(t taken) verdict {
			id, others := t.heaviest(owner)
			return verdict{
				place: id,
				text: fmt.Sprintf("The SELECT INTO%s, %s, starts the executor %s for a mere expression%s",
					e.in(id), quoted(e.parent(id).Text), several(e.Places[id].Calls, "time"),
					andOthers(others, "do", "line", "lines")),
				fix: "write it as an assignment, as in v := expression",
			}
		},
	}}
}

// fetchPerRow finds a cursor that gives one row at a time.
func fetchPerRow(e *evidence) []suspicion {
	// A cursor's statement has one place where it is opened, and one for each line that fetches from it.
	cursors := e.statementsThat(func(id int) bool {
		fetches := e.Statements[id]
		return fetches.Runs >= often*max(1, e.Places[id].Calls) && fetches.Rows <= 2*fetches.Runs
	})
	owners := map[int]int{}
	for id := range cursors {
		owners[id] = id
		owners[e.Places[id].Parent] = max(owners[e.Places[id].Parent], id)
	}
	fetches := under("SPI_cursor_fetch", "SPI_scroll_cursor_fetch", "PortalRunFetch")
	// The query's own plan would run in any case, so its nodes are left out.
	takes := func(s attribute.Placed) bool { return owners[s.Place] != 0 && fetches(s) }
	return []suspicion{{takes: takes, explain: func(t taken) verdict {
		id, _ := t.heaviest(func(place int) int { return owners[place] })
		v := verdict{
			place: id, inC: e.isFromC(id),
			text: fmt.Sprintf("%s is read through a cursor one row at a time, in %s fetches", e.statement(id),
				amount(e.Statements[id].Runs)),
			fix: "do the work in one query, or use FOR ... IN SELECT within a function, which fetches 50 " +
				"rows at a time where a procedure or a DO block does not",
		}
		if v.inC {
			v.fix = "fetch many rows at a time, such as 1,000"
		}
		return v
	}}}
}

// queryPerRow finds statements that a function runs again and again.
func queryPerRow(e *evidence) []suspicion {
	takes, owner := e.owning(e.statementsThat(func(id int) bool {
		return e.Places[id].Parent != 0 && e.Places[id].Calls >= often
	}))
	return []suspicion{{takes: takes, explain: func(t taken) verdict {
		id, others := t.heaviest(owner)
		return verdict{
			place: id, inC: e.isFromC(id),
			text: fmt.Sprintf("%s runs %s%s", e.statement(id), several(e.Places[id].Calls, "time"),
				andOthers(others, "do", "query", "queries")),
			fix: "handle all the rows in one statement, with a join",
		}
	}}}
}
