package experiment

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// values reads a document's nodes as typed values, with parameters filled in.
// It keeps the first error, so that callers check once. A nil node gives zero.
type values struct {
	survey
	file        string
	files       sqlscript.Files
	declared    []string // the parameters
	swept       []string // those that take several values
	params      map[string]string
	diagnostics []record.Diagnostic
	expanded    int // bytes that parameters have stood for
	err         error
}

var reference = regexp.MustCompile(`\$\{([\w-]+)\}`)

func (v *values) keep(err error) {
	if v.err == nil {
		v.err = err
	}
}

func (v *values) failf(n *node, format string, args ...any) {
	if v.err == nil {
		v.err = fault.Inputf("%s:%d: %s", v.file, n.line, fmt.Sprintf(format, args...))
	}
}

// table checks that n is a table, and, if valid keys are given, that it has no others.
func (v *values) table(n *node, valid ...string) *node {
	if n != nil && n.kind != tableKind {
		v.failf(n, "this must be a table of keys and values")
		return nil
	}
	for _, key := range n.names() {
		if v.err == nil && valid != nil && !slices.Contains(valid, key) {
			v.failf(n.field(key), "unknown key %q; %s", key, fault.Suggest(key, valid))
		}
	}
	return n
}

// raw gives a scalar as it was written.
func (v *values) raw(n *node) string {
	if n == nil {
		return ""
	}
	if n.kind == tableKind || n.kind == arrayKind {
		v.failf(n, "this must be one value, not a list or a table")
	}
	return n.text
}

// filled gives a scalar with the declared parameters filled in.
func (v *values) filled(n *node) string {
	return reference.ReplaceAllStringFunc(v.raw(n), func(ref string) string {
		value, declared := v.params[ref[2:len(ref)-1]]
		if !declared {
			return ref
		}
		v.expanded += len(value)
		if v.expanded > sqlscript.MostExpanded {
			v.failf(n, "parameters expand to more than the limit of %d MiB; put long values in a table",
				sqlscript.MostExpanded>>20)
			return ""
		}
		return value
	})
}

// text is filled, for values in which any other ${name} is a mistake.
func (v *values) text(n *node) string {
	text := v.filled(n)
	if m := reference.FindStringSubmatch(text); m != nil && v.err == nil {
		v.failf(n, "%v", v.unknownParam(m[1]))
	}
	return strings.TrimSpace(text)
}

func (v *values) unknownParam(name string) error {
	return fmt.Errorf("unknown parameter %q; %s", name, fault.Suggest(name, v.declared))
}

// list gives an array's items, or a scalar as the only one.
func list(n *node) []*node {
	switch {
	case n == nil:
		return nil
	case n.kind == arrayKind:
		return n.items
	}
	return []*node{n}
}

func (v *values) texts(n *node) []string {
	var texts []string
	for _, item := range list(n) {
		texts = append(texts, v.text(item))
	}
	return texts
}

// oneOf gives one of valid; the first when n is nil.
func (v *values) oneOf(n *node, what string, valid ...string) string {
	if n == nil {
		return valid[0]
	}
	text := v.text(n)
	if !slices.Contains(valid, text) {
		v.failf(n, "unknown %s %q; %s", what, text, fault.Suggest(text, valid))
	}
	return text
}

func (v *values) flag(n *node) bool {
	return v.oneOf(n, "truth value", "false", "true") == "true"
}

// number reads a number, or a product such as "${rows} * 2".
func (v *values) number(n *node) float64 {
	if n == nil {
		return 0
	}
	text := v.text(n)
	product := 1.0
	for factor := range strings.SplitSeq(text, "*") {
		value, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(factor), "_", ""), 64)
		product *= value
		if err != nil || math.IsNaN(product) || math.IsInf(product, 0) {
			v.failf(n, "%q is not a number or a product of numbers", text)
			return 0
		}
	}
	return product
}

func (v *values) positive(n *node) float64 {
	value := v.number(n)
	if n != nil && value <= 0 {
		v.failf(n, "this must be more than 0, not %v", value)
	}
	return value
}

func (v *values) whole(n *node, low, high float64) int64 {
	value := v.number(n)
	if n != nil && (value != math.Trunc(value) || value < low || value > high) {
		v.failf(n, "this must be a whole number from %.0f to %.0f, not %s",
			low, high, strconv.FormatFloat(value, 'f', -1, 64))
		return 0
	}
	return int64(value)
}

// ownBraces matches the languages in which ${name} means something.
var ownBraces = regexp.MustCompile(`(?i)\bpl(perl|tcl|v8|js|sh)`)

// script is SQL in which only the random names may stay as ${name}.
func (v *values) script(n *node, vars sqlscript.Vars, random []Random) sqlscript.Part {
	text := v.filled(n)
	hasOwnBraces := sync.OnceValue(func() bool { return ownBraces.MatchString(text) })
	part := sqlscript.Part{Source: sqlscript.Text(v.file, n.textLine, text), Files: v.files, Vars: vars}
	part.Placeholder = func(name string, quote byte) error {
		switch {
		case slices.ContainsFunc(random, func(r Random) bool { return r.Name == name }):
		case quote == 0, quote == '$' && v.nearParam(name) && !hasOwnBraces():
			return v.unknownParam(name)
		case quote != '$' && v.nearParam(name): // it may be data
			v.warnOfBraces(n, name)
		}
		return nil
	}
	return part
}

// setup reads a script for psql, and moves vars on to its end.
func (v *values) setup(n *node, vars *sqlscript.Vars, shared bool) []*Step {
	if n == nil || v.err != nil {
		return nil
	}
	step, sure, err := v.step(v.script(n, *vars, nil), shared)
	v.keep(err)
	step.Placeholder = nil // it has had its say
	*vars = sure
	return []*Step{step}
}

// sent reads a script that splab sends itself, and moves vars on to its end.
func (v *values) sent(n *node, vars *sqlscript.Vars, random []Random) []sqlscript.Piece {
	if n == nil || v.err != nil {
		return nil
	}
	pieces, sure, err := v.pieces(v.script(n, *vars, random))
	v.keep(err)
	*vars = sure
	return pieces
}

// nearParam reports whether name may be a parameter's, misspelt.
func (v *values) nearParam(name string) bool {
	return slices.ContainsFunc(v.declared, func(param string) bool {
		slips := min(2, len(param)/2)
		return max(len(name)-len(param), len(param)-len(name)) <= slips &&
			levenshtein.ComputeDistance(param, name) <= slips
	})
}

// mostWarnings is enough to show a mistake, which data with braces would repeat without end.
const mostWarnings = 100

func (v *values) warnOfBraces(n *node, name string) {
	if len(v.diagnostics) < mostWarnings {
		text := fmt.Sprintf("%s:%d: ${%s} is left as it is: %v", v.file, n.line, name, v.unknownParam(name))
		v.diagnostics = append(v.diagnostics, record.Diagnostic{Code: record.UnknownParameter, Text: text})
	}
}
