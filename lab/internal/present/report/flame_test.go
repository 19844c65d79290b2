package report

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"splab/lab/internal/record"
)

const readout = `$("#flame-readout").textContent`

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
}
