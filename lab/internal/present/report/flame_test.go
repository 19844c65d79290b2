package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/doc/web"
	"splab/lab/internal/record"
)

const (
	readout = `$("#flame-readout").textContent`
	found   = `$("#flame-found").textContent`
)

// painted is the colour that a frame has once the style sheet has had its say.
func painted(name string) string {
	return fmt.Sprintf(`getComputedStyle(frame(%q).querySelector("rect")).fill`, name)
}

func (p tab) search(text string) {
	p.t.Helper()
	p.eval(fmt.Sprintf(`$("#flame-search").value = %q, $("#flame-search").dispatchEvent(new Event("input"))`,
		text))
}

func (p tab) point(name string) {
	p.t.Helper()
	p.eval(fmt.Sprintf(`frame(%q).dispatchEvent(new MouseEvent("mouseover"))`, name))
}

const wcagAA = 4.5

// leastContrast is the worst ratio of a label to what is behind it. Each frame is measured as it
// is and as the caller of a zoomed frame; in a plain graph, in the colour of every category too.
var leastContrast = `(() => {
	const channels = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map(Number);
	const over = (front, back, alpha) => front.map((c, i) => alpha * c + (1 - alpha) * back[i]);
	const linear = (c) => (c <= 10 ? c / 255 / 12.92 : ((c / 255 + 0.055) / 1.055) ** 2.4);
	const luminance = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
	const paper = channels(getComputedStyle(document.body).backgroundColor);
	const ratio = (g) => {
		const [box, label] = ["rect", "div"].map((s) => getComputedStyle(g.querySelector(s)));
		const behind = over(channels(box.fill), paper, box.fillOpacity);
		const [a, b] = [behind, channels(label.color)].map((c) =>
			luminance(over(c, paper, getComputedStyle(g).opacity)));
		return Math.max(a / b, b / a);
	};
	const ratios = (g) => [0, 1].map(() => (g.classList.toggle("fade"), ratio(g)));
	const palette = $("#flame-base").value === "nothing" ? "` + categoryColours() + `".split(" ") : [];
	const all = $$("#flame-graph g").flatMap(ratios);
	for (const colour of palette) {
		frame("all").querySelector("rect").setAttribute("fill", colour);
		all.push(...ratios(frame("all")));
	}
	return Math.min(...all);
})()`

func categoryColours() string {
	colours := attribute.SQL.Colour
	for _, c := range attribute.Categories() {
		colours += " " + c.Colour
	}
	return colours
}

func TestFlameGraph(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	page := norm().as(t, "html")

	t.Run("zoom", func(t *testing.T) {
		p := b.open(t, page, 1200)
		p.expect(`[share("main › PostgresMain › exec_simple_query"), share("spi_printtup")]`, "1.00,0.32")
		p.do(chromedp.Click(chromedp.CSS(`g[name="spi_printtup"] rect`)))
		p.expect(`[share("spi_printtup"), frame("PortalRunFetch")]`, "1.00,")
		p.do(chromedp.Click(chromedp.CSS("#flame-reset")))
		p.expect(`share("spi_printtup")`, "0.32")
	})

	t.Run("SQL above the C", func(t *testing.T) {
		slow, _ := slowAndFast()
		p := b.open(t, explainedBy(t, "html", slow, record.ByLine), 1200)
		p.expect(`[share("Seq Scan on discount"), share("waiting for Lock:relation"), window.injected]`,
			"0.88,0.05,")
		p.expect(`$("#sql pre").textContent.includes("</script><img")`, "true")
		p.do(chromedp.Click(chromedp.CSS("#flame-sql")))
		p.expect(`[frame("Seq Scan on discount"), share("main")]`, ",1.00")
	})

	t.Run("search", func(t *testing.T) {
		p := b.open(t, page, 1200)
		p.expect(`[fill("AllocSetAlloc"), fill("heap_form_tuple")]`, "#f09a28,#e8795a")
		p.do(chromedp.SendKeys(chromedp.CSS("#flame-search"), "form_tuple"))
		p.expect(found, "Matching functions: total 42 ns/row; own 20 ns/row.")
		p.expect(`[`+painted("AllocSetAlloc")+`, `+painted("heap_form_tuple")+`]`,
			"rgb(255, 255, 255),rgb(232, 121, 90)")

		const copying = "Matching functions: total 10 ns/row; own 10 ns/row."
		const allocSet = "Matching functions: total 30 ns/row; own 30 ns/row."
		for _, c := range [][2]string{
			{"__memcpy_avx_unaligned", copying},
			{"[.] __memmove_avx_unaligned_erms", copying},
			{"memcpy@plt", copying},
			{"AllocSetAlloc.isra.0+0x1f", allocSet},
			{"AllocSet", allocSet},
			{`"allocset"`, allocSet},
			{"allocset", `In allocation: 48 ns/row. For functions, type "allocset" with the quotes.`},
			{"Allocation", "In allocation: 48 ns/row."},
			{"__libc_tuple", "No match."},
			{"([", "No match."},
		} {
			p.search(c[0])
			p.expect(found, c[1])
		}
		p.eval(`$$("#flame-legend button").find((b) => b.textContent === "allocation").click()`)
		p.expect(`[`+found+`, $("#flame-legend [aria-pressed=true]").textContent]`,
			"In allocation: 48 ns/row.,allocation")

		// The second match is among the frames that zooming to the first has hidden.
		p.search("__memcpy_avx_unaligned")
		p.do(chromedp.SendKeys(chromedp.CSS("#flame-search"), kb.Enter))
		p.expect(`[share("memcpy"), share("CreateTupleDescCopy"), frame("heap_form_tuple")]`, "1.00,1.00,")
		p.do(chromedp.KeyEvent(kb.Enter))
		p.expect(`[share("memcpy"), share("heap_form_tuple"), frame("CreateTupleDescCopy")]`, "1.00,1.00,")
		p.expect(found, copying+" Frame 2 of 2.")
		p.do(chromedp.KeyEvent(kb.Tab))
		p.expect(`document.activeElement.id`, "flame-graph")
	})

	t.Run("differential", func(t *testing.T) {
		p := b.open(t, page, 1200)
		p.eval(`pick("#flame-new", "core"), pick("#flame-base", "sql")`)
		// The 60 ns that vanished and the 20 that appeared are both drawn.
		p.expect(`[share("ExecAgg"), share("core_norm")]`, "0.75,0.25")
		p.expect(`[fill("ExecAgg"), fill("core_norm")]`, "rgb(82,159,230),rgb(240,145,74)")
		p.expect(readout, "all\nTotal from 60 ns/row to 20 ns/row (-40 ns/row).")
	})

	t.Run("keyboard", func(t *testing.T) {
		p := b.open(t, page, 1200)
		p.eval(`$("#flame-search").focus()`)
		p.do(chromedp.KeyEvent(kb.Tab))
		for range 20 {
			if p.do(chromedp.KeyEvent(kb.ArrowDown)); strings.HasPrefix(p.eval(readout), "PortalRunFetch") {
				break
			}
		}
		p.do(chromedp.KeyEvent(kb.ArrowRight + kb.ArrowRight))
		p.expect(readout, "spi_printtup (SPI)\nTotal 64 ns/row, 32% of all; own 22 ns/row.")
		p.do(chromedp.KeyEvent(kb.Enter))
		p.expect(`share("spi_printtup")`, "1.00")
		p.do(chromedp.KeyEvent(kb.Escape))
		p.expect(`share("spi_printtup")`, "0.32")
		p.expect(`($("#flame-graph").scrollTop = 40, $("#flame-graph").scrollTop)`, "0")

		p.eval(`document.activeElement.blur()`)
		p.do(chromedp.KeyEvent("/"))
		p.expect(`document.activeElement.id`, "flame-search")
		const slash = `new KeyboardEvent("keydown", {key: "/", bubbles: true, cancelable: true})`
		p.expect(`[$("#flame-search"), document.body].map((e) => e.dispatchEvent(`+slash+`))`, "true,false")
	})

	t.Run("folded callers", func(t *testing.T) {
		p := b.open(t, underTwoPlaces(t), 1200)
		const folded = "3 callers › PortalRun"
		// The cause and the user's function are never among them.
		p.expect(`$$("#flame-graph g[name=SPI_cursor_fetch], #flame-graph g[name=spi_norm]").length`, "4")
		p.point("SPI_cursor_fetch")
		p.expect(readout+`.endsWith("In all its 2 places: total 100 ns/row.")`, "true")
		p.expect(`frame("exec_simple_query")`, "undefined")
		p.do(chromedp.Click(chromedp.CSS(`g[name="` + folded + `"] rect`)))
		p.expect(`[share("exec_simple_query"), frame("`+folded+`")]`, "1.00,")
		p.do(chromedp.Click(chromedp.CSS("#flame-reset")))
		p.expect(`[frame("exec_simple_query"), Boolean(frame("`+folded+`"))]`, ",true")
	})

	t.Run("what the report names stands out", func(t *testing.T) {
		p := b.open(t, servers().as(t, "html"), 1200)
		p.eval(`pick("#flame-new", "sql@new")`)
		// ExecAgg's own time rose by a fifth, which is only 3% of its total.
		const marked = `$$("#flame-graph .culprit").map((g) => g.getAttribute("name"))`
		p.expect(`[`+marked+`, fill("ExecAgg")]`, "ExecAgg,rgb(240,145,74)")
		p.eval(`pick("#flame-new", "sql@old"), pick("#flame-base", "sql@new")`)
		p.expect(`[`+marked+`, fill("ExecAgg")]`, "ExecAgg,rgb(82,159,230)")
		p.eval(`pick("#flame-base", "core@old")`)
		p.expect(marked, "")
	})

	t.Run("two versions", func(t *testing.T) {
		p := b.open(t, versions().as(t, "html"), 1200)
		p.eval(`pick("#flame-new", "call@17"), pick("#flame-base", "call@13")`)
		const count = `$$("#flame-graph g[name=%s]").length`
		for _, name := range []string{"PortalRun", "_SPI_execute_plan", "heap_insert"} {
			p.expect(fmt.Sprintf(count, name), "1")
		}
		p.point("heap_insert")
		p.expect(readout, "heap_insert (table writes)\n"+
			"Total from 50 ns/row to 50 ns/row (0 ns/row); own from 10 ns/row to 40 ns/row (+30 ns/row).")

		// What really vanished stays apart, and no side is said to have the other's callers.
		p.expect(`[share("exec_prepare_plan"), fill("exec_prepare_plan")]`, "0.31,rgb(82,159,230)")
		p.point("exec_stmt_call")
		p.expect(readout, "exec_stmt_call (interpreter), here only in call@13\n"+
			"Total 100 ns/row; own 0 ns/row. In call@17, what is below it takes 60 ns/row.")
		p.search("BackendMain")
		p.expect(found, "Matching functions: total from 0 ns/row to 60 ns/row (+60 ns/row); own none.")

		// A match that did not change has the colour of "the same", and what does not match has none.
		p.search("GetCachedPlan")
		p.expect(`[`+painted("GetCachedPlan")+`, `+painted("heap_insert")+`]`,
			"rgb(214, 218, 224),rgb(255, 255, 255)")

		const sign = `getComputedStyle(frame(%q).querySelector("div"), "::before").content`
		for name, want := range map[string]string{
			"SPI_execute_plan_extended": `"+ "`, "exec_prepare_plan": `"− "`, "heap_insert": "none",
		} {
			p.expect(fmt.Sprintf(sign, name), want)
		}

		// The profile changes what it is compared with only if that is what the reader has asked for.
		p.eval(`pick("#flame-new", "loop@17")`)
		p.expect(`$("#flame-base").selectedOptions[0].text`, "call@13")
		p.eval(`pick("#flame-base", "its baseline (loop@13)")`)
		for _, c := range [][2]string{{"loop@13", "none"}, {"call@17", "call@13"}} {
			p.eval(fmt.Sprintf(`pick("#flame-new", %q)`, c[0]))
			p.expect(`$("#flame-base").selectedOptions[0].text`, "its baseline ("+c[1]+")")
		}
		p.eval(`pick("#flame-base", "nothing"), pick("#flame-new", "loop@17")`)
		p.expect(`$("#flame-base").selectedOptions[0].text`, "nothing")

		// The same work, in a twentieth of the time.
		p.eval(`pick("#flame-base", "loop@13")`)
		p.expect(fmt.Sprintf(count, "ExecInterpExpr"), "1")
		// Within a build, another caller is other work.
		p.eval(`pick("#flame-base", "call@17")`)
		p.expect(fmt.Sprintf(count, "_SPI_execute_plan"), "2")
	})

	t.Run("legible on a phone", func(t *testing.T) {
		p := b.open(t, versions().as(t, "html"), 390)
		p.eval(`pick("#flame-new", "call@17"), pick("#flame-base", "call@13")`)
		const graphTop = `$("#flame-graph").getBoundingClientRect().top`
		before := p.eval(graphTop)
		p.point("SPI_execute_plan_with_paramlist")
		p.expect(`$("#flame-readout").scrollHeight - $("#flame-readout").clientHeight`, "0")
		p.expect(graphTop, before)

		for _, base := range []string{"nothing", "call@13"} {
			p.eval(fmt.Sprintf(`pick("#flame-base", %q)`, base))
			for _, theme := range []string{"light", "dark"} {
				p.eval(fmt.Sprintf(`document.documentElement.dataset.theme = %q`, theme))
				for _, text := range []string{"", "Plan"} {
					p.search(text)
					got, err := strconv.ParseFloat(p.eval(leastContrast), 64)
					t.Logf("against %s, %s, search %q: %.2f:1", base, theme, text, got)
					if err != nil || !(got >= wcagAA) {
						t.Errorf("that is not WCAG AA (%v)", err)
					}
				}
			}
		}
	})
}

// underTwoPlaces is a flame graph in which the same callers lead to a statement and to its plan node.
func underTwoPlaces(t *testing.T) string {
	stack := func(weight float64, place, below string) attribute.Stack {
		frames := []attribute.Frame{{Name: place, Category: attribute.SQL.ID}}
		for name := range strings.SplitSeq("main;PostgresMain;exec_simple_query;PortalRun;"+below, ";") {
			category := cmp.Or(categoryOf[name], "executor")
			frames = append(frames, attribute.Frame{Name: name, Category: category})
		}
		frames[5].Category = "workload"
		return attribute.Stack{Frames: frames, Weight: weight}
	}
	flames := doc.Section{ID: "flames", Blocks: []doc.Block{doc.Flames{}}}
	return render(t, func(w io.Writer) error {
		return web.Write(w, doc.Doc{Sections: []doc.Section{flames}}, web.Profile{
			Name: "spi", Unit: record.NsPer("row"),
			Culprits: map[string]doc.Culprit{"SPI_cursor_fetch": {Sign: 1, WithCalls: true}},
			Stacks: []attribute.Stack{
				stack(20, "Seq Scan", "spi_norm;SPI_cursor_fetch;PortalRunFetch;ExecScan"),
				stack(80, "select x", "spi_norm;SPI_cursor_fetch;spi_printtup;palloc0"),
			},
		})
	})
}

// versions has the callers that differ between PostgreSQL 13 and 17: added, inlined and renamed.
func versions() fixture {
	const (
		run     = "PostgresMain;exec_simple_query;PortalRun;exec_stmts;"
		in13    = "main;ServerLoop;" + run
		in17    = "main;ServerLoop;postmaster_child_launch;BackendMain;" + run
		call13  = in13 + "exec_stmt;exec_stmt_call;"
		plan13  = call13 + "SPI_execute_plan_with_paramlist;_SPI_execute_plan;"
		plan17  = in17 + "SPI_execute_plan_extended;_SPI_execute_plan;"
		execute = "_SPI_execute_plan;ExecInterpExpr"
	)
	f := newFixture("Two versions", "13", "17")
	f.add("call@13", "", work{
		plan13 + "GetCachedPlan":                  10,
		plan13 + "heap_insert":                    10,
		plan13 + "heap_insert;XLogInsert":         40,
		call13 + "exec_prepare_plan;base_yyparse": 40,
	})
	f.add("call@17", "call@13", work{
		plan17 + "GetCachedPlan":           10,
		plan17 + "heap_insert":             40,
		plan17 + "heap_insert;XLogInsert?": 10,
	})
	f.add("loop@13", "", work{in13 + "exec_stmt;exec_run_select;" + execute: 400})
	f.add("loop@17", "loop@13", work{in17 + "exec_run_select;" + execute: 20})
	return f
}
