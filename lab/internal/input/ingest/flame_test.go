package ingest

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// span is a frame to draw. Its start and count are thousandths of the whole.
type span struct {
	name                string
	depth, start, count int
}

// The frames are in no order, as flamegraph.pl writes them.
var usualFrames = []span{
	{"palloc", 3, 400, 250}, {"all", 0, 0, 1000}, {"ExecScan", 2, 100, 550}, {"main", 1, 0, 1000},
	{"less&lt;int&gt; (2 args)", 2, 650, 350},
}

const usualStacks = "main 100 | main;ExecScan 300 | main;less<int> (2 args) 350 | main;ExecScan;palloc 250"

func (s span) label() string {
	count := strings.Replace(fmt.Sprint(s.count), "1000", "1,000", 1)
	return fmt.Sprintf("%s (%s samples, %.2f%%)", s.name, count, float64(s.count)/10)
}

func (s span) pixels() string {
	return fmt.Sprintf(`x="%.1f" y="%d" width="%.1f" height="15.0"`,
		10+1.18*float64(s.start), 500-16*s.depth, 1.18*float64(s.count))
}

func perlFrame(s span) string {
	return fmt.Sprintf("<g >\n<title>%s</title><rect %s />\n<text>..</text>\n</g>\n", s.label(), s.pixels())
}

func earlyFrame(s span) string {
	return fmt.Sprintf(`<rect %s onmouseover="s('%s')" /><text onmouseover="s('%[2]s')"></text>`,
		s.pixels(), s.label())
}

func icicleFrame(s span) string {
	s.depth = -s.depth
	return perlFrame(s)
}

// infernoFrame is drawn with --factor 3.
func infernoFrame(s span) string {
	scaled := span{name: s.name, count: 3 * s.count}
	return fmt.Sprintf(`<g><title>%s</title><rect x="%.4f%%" y="%d" width="%.4f%%" fg:x="%d" fg:w="%d"/></g>`,
		scaled.label(), float64(s.start)/10, 500-16*s.depth, float64(s.count)/10, s.start, s.count)
}

func drawn(frame func(span) string, spans ...span) string {
	var frames string
	for _, s := range spans {
		frames += frame(s)
	}
	return frames
}

func picture(frames string) string {
	return `<?xml version="1.0" encoding="ISO-8859-1"?>` + "\n" +
		`<svg xmlns="http://www.w3.org/2000/svg" xmlns:fg="` + infernoSpace + `">` +
		"<title>A & B</title><script><![CDATA[ if (a < b) f(); ]]></script>\n" +
		`<rect x="0" y="0" width="100%" height="600"/><g id="frames">` + frames + "</g></svg>\n"
}

// graph draws some frames over a root.
func graph(spans ...span) string {
	return picture(drawn(perlFrame, append(spans, span{"all", 0, 0, 1000})...))
}

func TestFlameGraphStyles(t *testing.T) {
	svg := picture(drawn(perlFrame, usualFrames...))
	inferno := picture(drawn(infernoFrame, usualFrames...))
	var examples []example
	for name, text := range map[string]string{
		"flamegraph.pl": svg,
		"early":         picture(drawn(earlyFrame, usualFrames...)),
		"icicle":        picture(drawn(icicleFrame, usualFrames...)),
		"inferno":       inferno,
		"links":         strings.NewReplacer("<g >", `<a href="x">`, "</g>\n", "</a>").Replace(svg),
		"gzip":          gzipped(svg),
		"UTF-16":        utf16(unicode.LittleEndian, unicode.UseBOM)(svg),
		"no width":      picture(drawn(perlFrame, usualFrames...) + perlFrame(span{"f", 3, 650, 0})),
		"odd spaces":    strings.ReplaceAll(svg, " samples, ", "\u00a0samples,\u00a0"),
	} {
		examples = append(examples, example{name: name, text: text, want: "samples/count: " + usualStacks})
	}
	check(t, append(examples, example{
		name: "inferno with only percentages",
		text: strings.ReplaceAll(inferno, " fg:", " other"),
		want: "samples/count: main 300 | main;ExecScan 900 | main;less<int> (2 args) 1050 | " +
			"main;ExecScan;palloc 750",
	}))
}

func TestFlameGraphCounts(t *testing.T) {
	svg := picture(drawn(perlFrame, usualFrames...))
	two := graph(span{"f", 1, 0, 250}, span{"g", 1, 250, 750})
	check(t, []example{
		{name: "time", text: strings.ReplaceAll(svg, "samples", "ms"), want: "ms/count: " + usualStacks},
		{
			name:    "periods",
			text:    strings.ReplaceAll(two, " samples", ",000,000 samples"),
			want:    "weight/count: f 250000000 | g 750000000",
			warning: "taken for periods",
		},
		{
			name: "coarser than the widths",
			text: strings.NewReplacer("(1,000 ", "(10 ", "(250 ", "(2 ", "(750 ", "(8 ").Replace(two),
			want: "weight/micro: f 2500000 | g 7500000",
		},
		{name: "total", text: graph(span{"f", 1, 0, 400}), want: "samples/count: [unlisted] 600 | f 400"},
		{
			name: "marks",
			text: graph(span{"read", 1, 0, 1000}, span{"-", 2, 0, 1000}, span{"ext4_read", 3, 0, 1000},
				span{"", 4, 0, 1000}, span{"all_[k]", 5, 500, 500}),
			want: "samples/count: read;ext4_read@[kernel.kallsyms] 500 | " +
				"read;ext4_read;all@[kernel.kallsyms] 500",
		},
		{
			name:    "omitted frames",
			text:    graph(span{"main", 1, 0, 1000}, span{"f", 2, 100, 400}, span{"g", 2, 530, 450}),
			want:    "samples/count: main 150 | main;f 400 | main;g 450",
			warning: "at least 5% of the flame graph is in frames that were too narrow",
		},
		{
			name: "flame chart",
			text: graph(span{"main", 1, 0, 1000}, span{"g", 2, 0, 200}, span{"f", 2, 300, 400},
				span{"g", 2, 700, 100}),
			want: "samples/count: main 300 | main;g 300 | main;f 400",
		},
	})
}

func TestReversedFlameGraphs(t *testing.T) {
	reversed := func(caller string) string {
		return graph(span{"f", 1, 0, 600}, span{"g", 1, 600, 400},
			span{caller, 2, 0, 600}, span{caller, 2, 600, 400})
	}
	check(t, []example{
		{
			name:    "by the process",
			text:    reversed("postgres"),
			want:    "samples/count: postgres;f 600 | postgres;g 400",
			warning: "turned round",
		},
		{
			name: "by the order of calls",
			text: graph(span{"f", 1, 0, 1000}, span{"PortalRun", 2, 0, 1000},
				span{"PostgresMain", 3, 0, 1000}),
			want:    "samples/count: PostgresMain;PortalRun;f 1000",
			warning: "turned round",
		},
		{
			name:    "by its shape alone",
			text:    reversed("app"),
			want:    "samples/count: f;app 600 | g;app 400",
			warning: "may be drawn with --reverse",
		},
	})
}

func TestUnusableSVG(t *testing.T) {
	svg := picture(drawn(perlFrame, usualFrames...))
	edited := func(from, to string) string { return strings.Replace(svg, from, to, 1) }
	check(t, []example{
		{name: "cut", text: svg[:len(svg)/2], err: "damaged or cut short"},
		{name: "cut between frames", text: strings.TrimSuffix(svg, "</g></svg>\n"), err: "cut short"},
		{name: "differential", text: edited("25.00%)", "25.00%; -3.10%)"), err: "differential flame graph"},
		{name: "zoomed", text: edited(`width="295.0"`, `width="1180"`), err: `"palloc" does not fit`},
		{name: "no parent", text: edited(`x="482.0"`, `x="2000"`), err: `"palloc" does not fit`},
		{name: "no number", text: edited(`x="482.0"`, `x="NaN"`), err: "where a number should be"},
		{name: "own title", text: edited("palloc (250 samples, 25.00%)", "see me"), err: "--nameattr"},
		{name: "no root", text: picture(perlFrame(span{"f", 0, 0, 1000})), err: "not a flame graph"},
		{
			name: "pprof's call graph",
			text: picture(`<g class="node"><title>N1</title><a><polygon points="0,0 1,1"/></a></g>`),
			err:  "not a flame graph",
		},
		{name: "deep", text: "<svg>" + strings.Repeat("<g>", maxSVGDepth), err: "not a flame graph"},
		{name: "event", text: svg, event: "cycles", err: "leave out --event cycles"},
	})
}
