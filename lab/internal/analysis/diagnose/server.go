package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

// notifyQueue finds commits that wait for each other because they have notifications to send.
func notifyQueue(*evidence) []suspicion {
	return []suspicion{{
		takes: func(s attribute.Placed) bool { return s.Wait != "" && s.IsUnder("PreCommit_Notify") },
		explain: fixed(verdict{
			text: "Transactions that use NOTIFY queue for one lock, which each holds through its commit",
			fix:  "notify once for many changes, or from a session of its own",
		}),
	}}
}

var walWaits = []string{"io:walsync", "io:walwrite", "lwlock:walwrite", "lwlock:walwritelock"}

// commitWait finds commits that wait for the disk.
func commitWait(e *evidence) []suspicion {
	return []suspicion{{
		// perf has no stack of a wait, and the server also writes WAL when its buffers are full.
		takes: func(s attribute.Placed) bool {
			kind := e.Places[s.Place].Kind
			return s.IsUnder("XLogFlush") && s.IsUnder("CommitTransactionCommand") ||
				slices.Contains(walWaits, strings.ToLower(s.Wait)) && (s.Place == 0 || kind == record.InLine)
		},
		explain: func(t taken) verdict {
			id, _ := t.heaviest(e.ownerOf(record.InLine))
			return verdict{
				place: id, text: "Each commit" + e.in(id) + " waits until its WAL is on the disk",
				fix: "commit once for many changes",
			}
		},
	}}
}

// lockWait finds a statement that waits for another transaction.
func lockWait(e *evidence) []suspicion {
	isLock := func(s attribute.Placed) bool { return strings.HasPrefix(s.Wait, "Lock:") }
	return []suspicion{{takes: isLock, explain: func(t taken) verdict {
		id, _ := t.heaviest(e.ownerOf(record.InStatement))
		waits := func(events ...string) bool {
			return t.mostly(func(s attribute.Placed) bool { return slices.Contains(events, s.Wait) })
		}
		v := verdict{place: id, text: "a lock", fix: "take that lock later in the transaction, or less often"}
		switch {
		case waits("Lock:transactionid", "Lock:tuple"):
			v.text = "a row lock"
			v.fix = "spread the changes over more rows, or make that change last in the transaction"
		case waits("Lock:advisory"):
			v.text = "an advisory lock"
		case waits("Lock:relation"):
			v.text = "a table lock"
		}
		subject := "The commit"
		if id != 0 {
			subject = e.statement(id)
		}
		v.text = subject + " waits for " + v.text + " that another transaction holds"
		return v
	}}}
}

// detoasting finds large values that are fetched or decompressed.
func detoasting(e *evidence) []suspicion {
	takes := under("toast_fetch_datum", "toast_fetch_datum_slice", "heap_fetch_toast_slice",
		"toast_open_indexes", "toast_decompress_datum", "pglz_decompress", "pglz_decompress_datum",
		"lz4_decompress_datum")
	return []suspicion{{takes: takes, explain: func(t taken) verdict {
		id, _ := t.heaviest(e.ownerOf(record.InNode, record.InLine))
		subject := "The query"
		if place := e.Places[id]; place.Kind == record.InNode {
			subject = e.node(id)
		} else if id != 0 {
			subject = "The statement" + e.in(id) + ", " + quoted(place.Text) + ","
		}
		return verdict{
			place: id, text: subject + " fetches or decompresses large (TOAST) values",
			fix: "keep the parts that you need in columns of their own; and as each use of a value " +
				"does that again, use each once, as with jsonb_to_record",
		}
	}}}
}

var firesTriggers = under("AfterTriggerEndQuery", "AfterTriggerFireDeferred", "ExecBRInsertTriggers",
	"ExecBRUpdateTriggers", "ExecBRUpdateTriggersNew", "ExecBRDeleteTriggers", "ExecBRDeleteTriggersNew",
	"ExecIRInsertTriggers", "ExecIRUpdateTriggers", "ExecIRDeleteTriggers")

// checksForeignKey also recognises the checks on a stripped build, where a tail call hides their names.
func checksForeignKey(s attribute.Placed) bool {
	return firesTriggers(s) && s.IsUnder("SPI_execute_snapshot") ||
		s.IsUnder("RI_FKey_check", "RI_FKey_check_ins", "RI_FKey_check_upd", "ri_PerformCheck", "ri_restrict",
			"RI_FKey_cascade_del", "RI_FKey_cascade_upd", "RI_FKey_noaction_del", "RI_FKey_noaction_upd")
}

// foreignKey finds the checks and the actions of foreign keys.
func foreignKey(e *evidence) []suspicion {
	return []suspicion{{takes: checksForeignKey, explain: func(t taken) verdict {
		id, _ := t.heaviest(e.ownerOf(record.InStatement))
		v := verdict{
			place: id, text: "A foreign key is checked for each changed row" + e.in(id),
			fix: "for a bulk load, add the foreign key afterwards, which checks all the rows in one query",
		}
		for scan, place := range e.Places {
			isLookup := place.Kind == record.InNode && place.Relation != "" && e.Nodes[scan].Table != ""
			if isLookup && e.nearest(scan, record.InStatement) == id && e.Places[id].Parent != 0 {
				v.text += fmt.Sprintf(", by %s in %s", several(e.Places[id].Calls, "lookup"), place.Relation)
				break
			}
		}
		return v
	}}}
}

// trigger finds the user's trigger functions.
func trigger(e *evidence) []suspicion {
	takes := func(s attribute.Placed) bool {
		return s.IsUnder("plpgsql_exec_trigger") || firesTriggers(s) && e.triggerAt(s.Place) != 0
	}
	return []suspicion{{takes: takes, explain: func(t taken) verdict {
		id, others := t.heaviest(e.triggerAt)
		v := verdict{place: id, text: "Triggers run for the changed rows", fix: "use a WHEN condition"}
		if id != 0 {
			v.text = fmt.Sprintf("The trigger function %s runs %s%s", e.Places[id].Name,
				several(e.Places[id].Calls, "time"), andOthers(others, "do", "trigger", "triggers"))
		}
		switch {
		case !t.mostly(under("AfterTriggerEndQuery", "AfterTriggerFireDeferred")):
			v.fix += ", or do that work in the statement, a default or a generated column"
		case e.Places[id].Calls >= often:
			v.fix += ", or use one trigger for each statement, with a transition table"
		}
		return v
	}}}
}

// triggerAt is the outermost trigger function at or above a place, or 0.
func (e *evidence) triggerAt(id int) (outermost int) {
	for ; id > 0; id = e.Places[id].Parent {
		if e.Functions[id].IsTrigger {
			outermost = id
		}
	}
	return outermost
}
