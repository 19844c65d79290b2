package record

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

// answerOf has a row for each text, which holds that text as type oid and then a float8.
func answerOf(oid uint32, float string, texts ...string) *Answer {
	a := &Answer{}
	for _, text := range texts {
		a.Add([][]byte{[]byte(text), []byte(float)}, []uint32{oid, pgtype.Float8OID})
	}
	a.Sort()
	return a
}

func TestLongValuesAreComparedWhole(t *testing.T) {
	texts := func(float string, texts ...string) *Answer { return answerOf(pgtype.TextOID, float, texts...) }
	numeric := func(text string) *Answer { return answerOf(pgtype.NumericOID, "1", text) }
	huge := strings.Repeat("x", 1<<20)
	digits := strings.Repeat("7", 200)
	for name, c := range map[string]struct {
		a, b  *Answer
		shown string // a part of how b is shown, or empty if the answers are equal
	}{
		"another order":      {texts("1", huge+"a", huge+"b"), texts("1", huge+"b", huge+"a"), ""},
		"within tolerance":   {texts("1.5", huge, "a"), texts("1.501", "a", huge), ""},
		"beyond tolerance":   {texts("1.5", huge, "a"), texts("1.51", "a", huge), "1.51"},
		"the last byte":      {texts("1", huge+"a"), texts("1", huge+"b"), "...#"},
		"in the middle":      {texts("1", huge[:999]+"a"), texts("1", huge[:999]+"b"), "xxb"},
		"its own short form": {texts("1", huge), texts("1", shortened([]byte(huge))), "...#"},
		"another scale":      {numeric(digits), numeric(digits + ".00"), ""},
		"the last digit":     {numeric(digits + "1"), numeric(digits + "2"), "772"},
		"a long fraction":    {numeric("0." + digits), numeric("0.7777"), ""},
		"a number as text":   {numeric(digits), texts("1", digits), ""},
	} {
		inA, inB := c.a.Differs(c.b, 1e-3)
		if (inA == inB) != (c.shown == "") || !strings.Contains(inB, c.shown) {
			t.Errorf("%s: shown as %q and %q, want %q", name, inA, inB, c.shown)
		}
		if c.a.bytes > 1000 || len(c.a.first[0].text) > longestShown {
			t.Errorf("%s: %d bytes are kept", name, c.a.bytes)
		}
	}
}

func TestAnAnswerOverItsBytesIsComparedByDigest(t *testing.T) {
	full := func(last string) *Answer {
		a := answerOf(pgtype.TextOID, "1", "a")
		a.bytes = mostKeptBytes
		a.Add([][]byte{[]byte(last), []byte("1")}, []uint32{pgtype.TextOID, pgtype.Float8OID})
		return a
	}
	kept := answerOf(pgtype.TextOID, "1", "b", "a")
	for last, equal := range map[string]bool{"b": true, "c": false} {
		dropped := full(last)
		oneWay, _ := kept.Differs(dropped, 0)
		otherWay, _ := dropped.Differs(kept, 0)
		if dropped.rows != nil || (oneWay == "") != equal || (otherWay == "") != equal {
			t.Errorf("with %s, %d rows are kept, and shown as %q", last, len(dropped.rows), otherWay)
		}
	}
}
