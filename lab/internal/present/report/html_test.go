package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

func TestPage(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	page := norm().as(t, "html")

	t.Run("order", func(t *testing.T) {
		p := b.open(t, page, 1200)
		p.expect(`$$("section").map((s) => s.id)`,
			"findings,ladder,costs,gap,callers,flames,samples,notes,skipped,warnings,setup,variants")
		p.expect(`$(".lead strong").textContent.split(":")[0]`,
			"spi is slower than sql (3.33x, 95% interval 3.31 to 3.36)")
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
