package diagnose

import (
	"slices"
	"strings"

	"splab/lab/internal/record"
)

// selectivity orders a B-tree's operators by how few rows they tend to keep. Any other operator has none.
var selectivity = map[string]int{"=": 2, "<": 1, "<=": 1, ">": 1, ">=": 1}

// whyNoIndex gives the end of a sentence about a scan's filter, which may be empty, and the fix.
func whyNoIndex(node record.InspectedNode) (why, fix string) {
	usable := slices.DeleteFunc(slices.Clone(node.Comparisons), func(c record.Comparison) bool {
		return selectivity[c.Operator] == 0
	})
	if len(usable) == 0 {
		return "", "give " + node.Table + " an index that suits that filter"
	}
	slices.SortStableFunc(usable, func(a, b record.Comparison) int {
		return selectivity[b.Operator] - selectivity[a.Operator]
	})
	why, fix = whyNoIndexFor(node, usable)
	if len(usable) < node.Clauses { // The counts do not say which clause has removed the rows.
		fix = "if that clause is the one that removes most rows, " + fix
	}
	return why, fix
}

// whyNoIndexFor takes the comparisons that a B-tree could make, the most selective first.
func whyNoIndexFor(node record.InspectedNode, usable []record.Comparison) (why, fix string) {
	var keys []string
	for _, c := range usable {
		hidesColumn := c.Index == "" && c.ColumnIndex != ""
		unused := "; " + c.ColumnIndex + " is not used, because " + c.Column
		switch {
		case hidesColumn && c.CastTo != "":
			return unused + " is cast to " + c.CastTo, withOwnType(c)
		case hidesColumn:
			fix = "compare " + c.Column + " by itself, as with a range"
			if c.IsImmutable {
				fix += ", or " + createIndex(node, keyOf(c))
			}
			return unused + " is within an expression", fix
		case c.IsImmutable && !slices.Contains(keys, keyOf(c)):
			keys = append(keys, keyOf(c))
		}
	}
	switch first := usable[0]; {
	case first.Index == "" && first.CastTo != "":
		return "; no index begins with " + first.Column + ", which is also cast to " + first.CastTo,
			withOwnType(first) + ", and " + createIndex(node, first.Column)
	case keys == nil:
		return "; no index can have that expression, as it is not immutable",
			"compare a column by itself, as with a range, and index that column"
	case first.Index == "":
		return "; no index begins with " + condition(first.Operand), createIndex(node, keys...)
	case len(keys) > 1:
		return "", createIndex(node, keys...)
	}
	index := usable[0].Index
	return "; the planner expected to keep " + amount(node.EstimatedRows) + ", and did not use " + index,
		"run ANALYZE " + node.Table + ", and check that " + index + " suits the operator and the collation"
}

func withOwnType(c record.Comparison) string {
	return "compare " + c.Column + " with a value of its own type, " + c.ColumnType
}

// keyOf is a comparison's operand as CREATE INDEX takes it.
func keyOf(c record.Comparison) string {
	if c.IsColumn {
		return c.Operand
	}
	return "(" + c.Operand + ")"
}

func createIndex(node record.InspectedNode, keys ...string) string {
	return "CREATE INDEX ON " + node.Table + " (" + strings.Join(keys, ", ") + ")"
}
