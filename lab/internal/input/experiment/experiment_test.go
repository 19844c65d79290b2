package experiment

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"splab/lab/experiments"
	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

const sweepFile = `
units = "${rows} * 2"
setup = '''
set work_mem = '1MB';
create table t as select '${shape}', '${kept}' from generate_series(1, ${rows});
'''
[params]
rows = 1_000
shape = "narrow"
mem = ["1MB", "8MB"]
[choices.shape.narrow]
[choices.shape.wide]
rows = 10
[settings]
jit = false
work_mem = "${mem}"
auto_explain.log_analyze = true
[[variant]]
name = "a"
setup = "prepare p as select 1"
sql = "execute p"
[[variant]]
name = "b"
setup = "create index on t (x)"
sql = "select ${key}"
[variant.random]
key = [1, "${rows}"]
[[variant]]
name = "c"
optional = true
sql = "select 3"
`

func plan(t *testing.T, text string, choices Choices) *Plan {
	t.Helper()
	p, err := FromTOML("x.toml", text, nil, choices)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func names(p *Plan) string {
	var all []string
	for _, c := range p.Variants {
		all = append(all, record.Key{Variant: c.Name, Point: c.Point}.String())
	}
	return strings.Join(all, " ")
}

func TestGrid(t *testing.T) {
	p := plan(t, sweepFile, Choices{
		Variants: []string{"b"}, Set: []string{"shape=narrow,wide"}, Settings: []string{"JIT='on'"},
	})
	if got, want := names(p), "b,shape=narrow,mem=1MB b,shape=narrow,mem=8MB b,shape=wide,mem=1MB "+
		"b,shape=wide,mem=8MB"; got != want {
		t.Fatalf("cases: %s", got)
	}
	if want := map[string]string{"jit": "on", "auto_explain.log_analyze": "true"}; !maps.Equal(p.Settings,
		want) {
		t.Errorf("shared settings: %v", p.Settings)
	}
	last := p.Variants[3]
	if last.Units != 20 || last.Settings["work_mem"] != "8MB" || last.Random[0] != (Random{"key", 1, 10}) ||
		p.Baseline != "b" {
		t.Errorf("last case: %+v", last)
	}
	if got, _, _ := last.Setup[0].Pieces(); got[1].Place() != "x.toml:5" ||
		!strings.Contains(got[1].Text, "'wide', '${kept}'") {
		t.Errorf("set-up: %+v", got)
	}
	// A value given on the command line beats a choice's.
	wide := plan(t, sweepFile, Choices{Set: []string{"shape=wide", "rows=1e3"}})
	if p := wide; p.Variants[0].Params["rows"] != "1000" {
		t.Errorf("params: %v", p.Variants[0].Params)
	}
}

func TestVariantsShareTheStepsThatAreAlike(t *testing.T) {
	p := plan(t, sweepFile, Choices{})
	if names(p) != "a,mem=1MB b,mem=1MB a,mem=8MB b,mem=8MB" {
		t.Fatalf("cases: %s", names(p))
	}
	a := p.Variants[0].Setup
	b := p.Variants[1].Setup
	if a[0] != b[0] || a[1] == b[1] || !slices.Equal(a, p.Variants[2].Setup) || !a[1].SeemsToRead ||
		b[1].SeemsToRead {
		t.Errorf("a: %+v, b: %+v", a, b)
	}
	if p := plan(t, sweepFile, Choices{
		Set: []string{"mem=1MB"}, Variants: []string{"a"}, Baseline: "c",
	}); names(p) != "a c" {
		t.Errorf("with --baseline: %s", names(p))
	}
}

func TestMistakes(t *testing.T) {
	const variant = "[[variant]]\nname = 'a'\nsql = 'select 1'\n"
	for text, want := range map[string]string{
		"titel = 'x'\n" + variant:        `x.toml:1: unknown key "titel"; did you mean "title"?`,
		"\nbaseline = 'b'\n" + variant:   `x.toml:2: unknown variant "b"`,
		variant + "protocol = 'prepard'": `x.toml:4: unknown protocol "prepard"; did you mean "prepared"?`,
		variant + variant:                `x.toml:5: there is already a variant "a"`,
		variant + "repeat =\u00a01":      "x.toml:4: not valid TOML: this line has no-break spaces",
		"units = 5\n" + variant +
			"[[variant]]\nname = 'b'\nsql = 'x'\nrepeat = 9": "x.toml:5: units is the work of a whole sample",
		"[[variant]]\nname = 'a'\nsql = 'x; \\timing \\\\ y'": "x.toml:3: all of sql " +
			"is timed",
		variant + "repeat = 0":                           "x.toml:4: this must be a whole number",
		variant + "units = 'many'":                       `x.toml:4: "many" is not a number`,
		variant + "name = 'b'":                           "x.toml:4: not valid TOML",
		variant + "setup = ['a']":                        "x.toml:4: this must be one value",
		variant + "setup = 'alter system set jit = off'": "x.toml:4: ALTER SYSTEM",
		variant + "setup = 'begin; create table t ()'":   "never commits",
		"[variant]\nname = 'a'":                          "in double brackets",
		"":                                               "at least one [[variant]]",
		"params.rows = 1\n" + variant +
			"reset = '''\n\nselect ${rowz}'''": `x.toml:7: unknown parameter "rowz"; did you mean "rows"?`,
		"params.rows = 1\n" + variant +
			"reset = 'do $$ ${rowz} $$'": `x.toml:5: unknown parameter "rowz"`,
		"params.rows = 1\nunits = '${row}'\n" +
			variant: `x.toml:2: unknown parameter "row"`,
		"params.s = 'x'\n[choices.s.y]\n" + variant: `unknown s "x"`,
	} {
		_, err := FromTOML("x.toml", text, nil, Choices{})
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestBuiltinsLoadCleanly(t *testing.T) {
	for _, name := range Names(experiments.Files) {
		p, err := Load(experiments.Files, []string{name}, Choices{Variants: []string{"all"}})
		if err != nil || p.Diagnostics != nil {
			t.Errorf("%s: %v, %+v", name, err, p)
		}
	}
	p, err := Load(experiments.Files, []string{"norm"}, Choices{})
	if want := "sql plpgsql spi core pllua spi-batch spi-stream core-page"; err != nil || names(p) != want {
		t.Errorf("norm's defaults: %v, %v", p, err)
	}
}

func FuzzFromTOML(f *testing.F) {
	f.Add(sweepFile, "rows=1,2")
	f.Add("variant = [{name = 'a', sql = 'b'}]\nparams = {x = 1.5}", "x=2")
	f.Fuzz(func(t *testing.T, text, set string) {
		p, err := FromTOML("x.toml", text, nil, Choices{Set: strings.Fields(set)})
		if err != nil && !errors.Is(err, fault.ErrInput) {
			t.Errorf("not an input error: %v", err)
		}
		if err == nil &&
			slices.ContainsFunc(p.Variants, func(c Variant) bool {
				return len(c.written.sql) == 0 || c.Units <= 0 || c.Repeat < 1
			}) {
			t.Errorf("a case that cannot run: %+v", p.Variants)
		}
	})
}
