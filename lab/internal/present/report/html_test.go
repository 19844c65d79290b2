package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"splab/lab/internal/record"
)

const readout = `$("#flame-readout").textContent`

func TestPage(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	page := norm().as(t, "html")

	t.Run("order", func(t *testing.T) {
		p := b.open(t, page, 1200)
		p.expect(`$$("section").map((s) => s.id)`,
			"findings,ladder,costs,gap,callers,flames,samples,notes,skipped,warnings,setup,variants")
		p.expect(`$(".lead strong").textContent`, "spi costs 140 ns per row more than sql (3.33x):")
		const width = `.getBoundingClientRect().width`
		p.expect(`($$("#ladder .bar")[1]`+width+` / $$("#ladder .bar")[3]`+width+`).toFixed(1)`, "3.3")
		p.expect(`($$(".stack")[1].querySelector("[data-category=allocset]")`+width+` / $$(".stack")[3]`+
			width+`).toFixed(1)`, "0.8")
		p.expect(`$(".scatter .dots").getAttribute("d").split("M").length - 1`, "24")
	})

	t.Run("waterfall to any variant", func(t *testing.T) {
		p := b.open(t, page, 1200)
		const total = `$$("#gap .option:not([hidden]) tr.strong")[1].cells[3].textContent`
		p.expect(total, "+140.0")
		p.eval(`pick("#gap select", "core")`)
		p.expect(total, "-40.00")
	})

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
		p.expect(`$("#flame-found").textContent`, "Matching functions, with what they call: 42 ns/row.")
		p.expect(`[fill("AllocSetAlloc") === fill("spi_printtup"), fill("heap_form_tuple")]`, "true,#e8795a")
		p.do(chromedp.SendKeys(chromedp.CSS("#flame-search"), "(["))
		p.expect(`$("#flame-found").textContent`, "No match.")
		p.eval(`$$("#flame-legend button").find((b) => b.textContent === "allocset").click()`)
		p.expect(`$("#flame-found").textContent`, "Category allocset: 48 ns/row.")
	})

	t.Run("differential", func(t *testing.T) {
		p := b.open(t, page, 1200)
		p.eval(`pick("#flame-new", "core"), pick("#flame-base", "sql")`)
		// The 60 ns that vanished and the 20 that appeared are both drawn.
		p.expect(`[share("ExecAgg"), share("core_norm")]`, "0.75,0.25")
		p.expect(`[fill("ExecAgg"), fill("core_norm")]`, "rgb(82,159,230),rgb(240,145,74)")
		p.expect(readout, "all: from 60 ns/row to 20 ns/row, -40 ns/row")
	})

	t.Run("keyboard", func(t *testing.T) {
		p := b.open(t, page, 1200)
		for range 60 {
			if p.do(chromedp.KeyEvent(kb.Tab)); p.eval(`document.activeElement.id`) == "flame-graph" {
				break
			}
		}
		for range 20 {
			if p.do(chromedp.KeyEvent(kb.ArrowDown)); strings.HasPrefix(p.eval(readout), "PortalRunFetch") {
				break
			}
		}
		p.do(chromedp.KeyEvent(kb.ArrowRight + kb.ArrowRight))
		p.expect(readout, "spi_printtup (spi): 64 ns/row, 32% of all; 22 ns/row in itself")
		p.do(chromedp.KeyEvent(kb.Enter))
		p.expect(`share("spi_printtup")`, "1.00")
		p.do(chromedp.KeyEvent(kb.Escape))
		p.expect(`share("spi_printtup")`, "0.32")
		p.do(chromedp.KeyEvent("/"))
		p.expect(`document.activeElement.id`, "flame-search")
	})

	t.Run("themes", func(t *testing.T) {
		p := b.open(t, page, 1200)
		const paper = `getComputedStyle(document.body).backgroundColor`
		for _, scheme := range [][2]string{{"dark", "rgb(17, 21, 28)"}, {"light", "rgb(255, 255, 255)"}} {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme[0]}}
			_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: features,
			})
			if err != nil {
				t.Fatal(err)
			}
			p.expect(paper, scheme[1])
		}
		p.do(chromedp.Click(chromedp.CSS("#theme")))
		p.expect(paper, "rgb(17, 21, 28)")
	})

	t.Run("names stay text", func(t *testing.T) {
		p := b.open(t, hostile().as(t, "html"), 1200)
		for _, name := range []string{scriptName, templateName} {
			p.expect(fmt.Sprintf(`frame(%q).querySelector("div").textContent`, name), name)
		}
		for _, name := range []string{scriptName, formulaName, foreignName, templateName} {
			p.expect(fmt.Sprintf(`$$("td").some((td) => td.textContent === %q)`, name), "true")
		}
		p.expect(`[window.injected, $$("img, h1 b").length, $$("script").length]`, ",0,2")
	})

	t.Run("phone", func(t *testing.T) {
		pages := map[string]string{
			"explain": explained(t, "html", pasted),
			"diff":    diffed(t, "html", difference("a", "b", sqlWork, spiWork)),
		}
		for name, shape := range shapes {
			pages[name] = shape().as(t, "html")
		}
		for name, html := range pages {
			t.Run(name, func(t *testing.T) {
				p := b.open(t, html, 375)
				p.expect(`document.documentElement.scrollWidth <= document.documentElement.clientWidth`,
					"true")
				p.expect(`/NaN|ZgotmplZ|Inf\b/.test($("main").innerHTML)`, "false")
			})
		}
	})

	// Without this, silence in the tests above could be a listener that hears nothing.
	t.Run("problems are noticed", func(t *testing.T) {
		b.open(t, `<img src="missing.png"><script>throw new Error("planted")</script>`, 375)
		got := strings.Join(b.takeProblems(), "\n")
		if !strings.Contains(got, "request for file:") || !strings.Contains(got, "planted") {
			t.Errorf("noticed only %q", got)
		}
	})
}

func TestPageWithoutAProfileFile(t *testing.T) {
	f := norm()
	delete(f.work, "core")
	if got := f.as(t, "html"); !strings.Contains(got, "core has no flame graph: the file is gone") {
		t.Error("the page does not warn of the missing profile")
	}
	if len(f.Warnings) != 1 {
		t.Errorf("the run was changed: %q", f.Warnings)
	}
	if got := f.unprofiled().as(t, "html"); strings.Contains(got, "d3-flame-graph 5") ||
		strings.Contains(got, `id="flames"`) {
		t.Error("a run without profiles has a flame graph")
	}
}

func TestPageCarriesTheLicence(t *testing.T) {
	got := norm().as(t, "html")
	if !strings.Contains(got, "Apache License") || !strings.Contains(got, "Mike Bostock") {
		t.Error("the flame graph library is embedded without its licences")
	}
}
