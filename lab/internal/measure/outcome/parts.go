package outcome

import (
	"cmp"
	"maps"
	"slices"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// part is an answer or a table of both sides.
type part struct {
	// table is empty for an answer, and numbers then has its number in each side's outcome, from 1.
	table   string
	numbers [2]int
	// isEarlier is set for an answer other than the last.
	isEarlier bool
}

// rowsIn gives a part of one side's outcome. One that the outcome lacks has no columns and no rows.
func (p part) rowsIn(o *Outcome, of side) *Rows {
	if table := o.Tables[p.table]; table != nil {
		return table.Rows
	}
	if answer := p.answerIn(o, of); answer != nil {
		return answer.Rows
	}
	return &Rows{}
}

func (p part) answerIn(o *Outcome, of side) *Answer {
	if number := p.numbers[of]; number > 0 && number <= len(o.Answers) {
		return o.Answers[number-1]
	}
	return nil
}

// difference begins a Difference with the place of the part.
func (p part) difference(new *Outcome) record.Difference {
	d := record.Difference{Table: p.table}
	if p.isEarlier {
		d.Earlier = p.answerIn(new, newSide).statement.Place(0)
	}
	return d
}

func (p part) name() string {
	if p.table == "" {
		return record.TheAnswer
	}
	return p.table
}

// answerParts pairs the answers in order, the last first. If one side has more, only the last are paired. A
// call of a function that returns nothing has no answer, like a DO block, unless the other side has one in
// its place.
func answerParts(base, new *Outcome, into *record.Agreement) (parts []part) {
	numbers := func(withVoid bool) (numbers [2][]int) {
		for side, o := range []*Outcome{base, new} {
			for i, answer := range slices.Backward(o.Answers) {
				if withVoid || !answer.isVoid() {
					numbers[side] = append(numbers[side], i+1)
				}
			}
		}
		return numbers
	}
	chosen := numbers(false)
	if len(chosen[baseSide]) != len(chosen[newSide]) && len(base.Answers) == len(new.Answers) {
		chosen = numbers(true)
	}
	inBase, inNew := chosen[baseSide], chosen[newSide]
	if len(inBase) != len(inNew) {
		if max(len(inBase), len(inNew)) > 1 {
			into.Omit(record.EarlierAnswers)
		}
		return []part{{numbers: [2]int{cmp.Or(inBase...), cmp.Or(inNew...)}}}
	}
	for i := range inBase {
		parts = append(parts, part{numbers: [2]int{inBase[i], inNew[i]}, isEarlier: i > 0})
	}
	return parts
}

// chooseTables names those to compare, and those that each side writes in place of the other's. If only one
// side has tables of its own, the other may have forgotten to write them, so they are compared.
func chooseTables(base, new *Outcome, ignore Ignore, into *record.Agreement) (compared, exchanged []string) {
	unreadable := slices.Concat(base.Unreadable, new.Unreadable)
	if slices.Contains(unreadable, allTables) {
		return nil, nil
	}
	var onlyIn [2][]string
	for side, pair := range [][2]*Outcome{{base, new}, {new, base}} {
		for _, name := range slices.Sorted(maps.Keys(pair[0].Tables)) {
			switch {
			case ignore.has(name, "*"):
				into.Omit(record.Ignored, qualify(name, "*"))
			case pair[1].Tables[name] != nil && !slices.Contains(compared, name):
				compared = append(compared, name)
			case pair[1].Tables[name] == nil && !pair[0].Tables[name].scratch &&
				!slices.Contains(unreadable, name):
				onlyIn[side] = append(onlyIn[side], name)
			}
		}
	}
	if onlyIn[baseSide] != nil && onlyIn[newSide] != nil {
		return compared, slices.Concat(onlyIn[:]...)
	}
	return slices.Concat(compared, onlyIn[baseSide], onlyIn[newSide]), nil
}

// sameOldRows reports whether two copies of a table can be compared by the rows that were read. Transactions
// have other ids on another server.
func sameOldRows(base, new *Table, onOneServer bool) bool {
	return base != nil && new != nil && slices.EqualFunc(base.old, new.old, func(a, b oldRows) bool {
		return a == b || !onOneServer && a.Partition == b.Partition && a.Count == b.Count &&
			a.Places == b.Places
	})
}

// align pairs the columns of a table by name, and those of an answer by position. It also gives the number of
// each side's columns that are not ignored.
func (p part) align(base, new *Rows, ignore Ignore, into *record.Agreement) (_ []column, widths [2]int) {
	inBase, ignored := ignore.positions(p.table, base.columns)
	inNew, ignoredInNew := ignore.positions(p.table, new.columns)
	if p.table == "" && len(base.columns) == len(new.columns) { // whose columns may have two names
		inBase = slices.DeleteFunc(inBase, func(i int) bool { return !slices.Contains(inNew, i) })
		inNew = inBase
	}
	if ignored = append(ignored, ignoredInNew...); ignored != nil {
		into.Omit(record.Ignored, ignored...)
	}
	var columns []column
	if p.table == "" {
		for i := range min(len(inBase), len(inNew)) {
			columns = append(columns, newColumn(base, new, inBase[i], inNew[i]))
		}
		return columns, [2]int{len(inBase), len(inNew)}
	}
	find := func(name string, in *Rows) int {
		i := slices.IndexFunc(in.columns, func(c wire.Column) bool { return c.Name == name })
		if i < 0 {
			into.Omit(record.OnOneSide, qualify(p.table, name))
		}
		return i
	}
	for _, i := range inBase {
		if other := find(base.columns[i].Name, new); other >= 0 {
			columns = append(columns, newColumn(base, new, i, other))
		}
	}
	for _, i := range inNew {
		find(new.columns[i].Name, base)
	}
	return columns, [2]int{len(columns), len(columns)}
}
