package report

import (
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"splab/lab/internal/record"
)

// everyPage has one of each kind.
func everyPage(t *testing.T) map[string]string {
	slow, _ := slowAndFast()
	pages := map[string]string{
		"explain": explained(t, "html", pasted),
		"by line": explainedBy(t, "html", slow, record.ByLine),
		"diff":    diffed(t, "html", difference("a", "b", sqlWork, spiWork)),
		"summary": summarized(t, "html"),
	}
	for name, shape := range shapes {
		pages[name] = shape().as(t, "html")
	}
	return pages
}

// texts lists the page's, with every choice shown. The flame graph has tests of its own.
const texts = `(() => {
	$$(".option").forEach((option) => (option.hidden = false));
	const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), all = [];
	while (walker.nextNode()) {
		const node = walker.currentNode, box = node.parentElement;
		const isShown = box.checkVisibility() && !box.closest("#flame-graph, select, title, :disabled");
		if (node.data.trim() && isShown) all.push(node);
	}
	return all;
})()`

// cutOff lists the text that reaches beyond the screen, or that must be scrolled to.
const cutOff = texts + `.filter((node) => {
	const range = document.createRange();
	range.selectNode(node);
	const {left, right} = range.getBoundingClientRect();
	const isOutside = left < 0 || right > document.documentElement.clientWidth;
	return isOutside && !node.parentElement.closest(".stack");
}).map((node) => node.data).concat($$(".scroll").filter((s) => s.scrollWidth > s.clientWidth + 1)
	.map((s) => s.querySelector("th").textContent))`

// illegible lists the text whose contrast is below WCAG's AA. A canvas mixes the backgrounds.
const illegible = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const linear = (c) => (c <= 10 ? c / 255 / 12.92 : ((c / 255 + 0.055) / 1.055) ** 2.4);
	const paint = (colour) => {
		canvas.fillStyle = colour;
		canvas.fillRect(0, 0, 1, 1);
	};
	const luminance = () => {
		const [r, g, b] = canvas.getImageData(0, 0, 1, 1).data;
		return 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
	};
	const paintBehind = (box) =>
		box && (paintBehind(box.parentElement), paint(getComputedStyle(box).backgroundColor));
	const isFaint = (box, colour) => {
		paintBehind(box);
		const behind = luminance();
		paint(colour);
		return Math.max(luminance() / behind, behind / luminance()) < 4.5;
	};
	return ` + texts + `.map((node) => node.parentElement).filter((box) => {
		const isMarker = box.matches(".marker, .legend i"), label = getComputedStyle(box, "::before");
		return !isMarker && isFaint(box, getComputedStyle(box)[box.matches("svg *") ? "fill" : "color"]) ||
			box.dataset.label && isFaint(box, label.color);
	}).map((box) => box.outerHTML);
})()`

func TestLooks(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	const phone = 390
	for name, html := range everyPage(t) {
		t.Run(name, func(t *testing.T) {
			p := b.open(t, html, phone)
			p.expect(cutOff, "")
			p.expect(`/NaN|ZgotmplZ|Inf\b/.test($("main").innerHTML)`, "false")
			for _, theme := range []string{"dark", "light"} {
				p.eval(`document.documentElement.dataset.theme = "` + theme + `"`)
				p.expect(illegible, "")
			}
		})
	}

	t.Run("the checks can fail", func(t *testing.T) {
		p := b.open(t, norm().as(t, "html"), phone)
		p.eval(`$("h1").style = "color: #999; white-space: nowrap; font-size: 80px"`)
		p.expect(cutOff, "Norm of a column")
		p.expect(illegible+".length", "1")
	})

	t.Run("names stay in view when a table scrolls", func(t *testing.T) {
		p := b.open(t, grid().as(t, "html"), 720)
		p.expect(`[$("#costs .scroll").scrollLeft = 500, $("#costs .scroll").scrollLeft > 0]`, "500,true")
		const left = `.getBoundingClientRect().left`
		p.expect(`$("#costs td")`+left+` === $("#costs")`+left, "true")
	})

	t.Run("an outlier", func(t *testing.T) {
		p := b.open(t, withOutlier().as(t, "html"), 1200)
		// The next is 240 ns, and the quickest 20 ns.
		for _, bars := range []string{`$$("#ladder .bar")`, `$$(".stack")`} {
			p.expect(bars+`.map((b) => b.matches(".cut"))`, "true,false,false,false,false,false")
			p.expect(bars+`.map((b) => Math.round(15 * b.offsetWidth / `+bars+`[0].offsetWidth))`,
				"15,12,10,3,3,1")
		}
		for _, names := range []string{`$$(".stacks .legend button")`, `$$("#costs td:first-child")`} {
			p.expect(`["snapshots", "portals", "executor", "memory copying"].filter((name) => !`+names+
				`.some((n) => n.textContent === name))`, "")
		}
	})

	t.Run("on a phone the mark of a cut bar is clear of its labels", func(t *testing.T) {
		p := b.open(t, withOutlier().as(t, "html"), phone)
		const mark = `getComputedStyle($(".stack.cut"), "::after")`
		p.expect(`$(".stack.cut").getBoundingClientRect().left + parseFloat(`+mark+`.left) > `+
			`$(".stack.cut > :last-child").getBoundingClientRect().right`, "true")
	})

	t.Run("bars of throughput say so", func(t *testing.T) {
		p := b.open(t, withClients().as(t, "html"), phone)
		p.expect(`[$("#ladder h2").textContent, $("#ladder td.bars").dataset.label]`,
			"Time per transaction, and throughput,throughput")
	})

	t.Run("two bars far apart are drawn as shares", func(t *testing.T) {
		p := b.open(t, withIndex().as(t, "html"), 1200)
		const alike = `$$(".stack")[0].offsetWidth === $$(".stack")[1].offsetWidth`
		p.expect(alike, "true")
		p.do(chromedp.Click(chromedp.CSS(".stacks input")))
		p.expect(alike, "false")
	})

	t.Run("a sweep's best point, and the link to the warnings", func(t *testing.T) {
		p := b.open(t, sweep().as(t, "html"), 1200)
		p.expect(`$$(".plot .best").map((ring) => ring.previousElementSibling.textContent)`,
			"■spi,batch=1000: 72.1 ns ±2.0%")
		p = b.open(t, norm().as(t, "html"), 1200)
		p.expect(`$($("#findings a").hash).id`, "warnings")
	})

	t.Run("without scripts no label is cut", func(t *testing.T) {
		p := tab{b, t}
		if _, err := chromedp.Call(p.ctx, emulation.SetScriptExecutionDisabled,
			emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
			t.Fatal(err)
		}
		p = b.open(t, norm().as(t, "html"), 800)
		const shown = `$$(".stack b").filter((b) => b.offsetTop < b.parentElement.offsetHeight)`
		p.expect(`[$("#theme").hidden, `+shown+`.length > 3]`, "true,true")
		p.expect(shown+`.filter((b) => b.offsetWidth > b.parentElement.offsetWidth).length`, "0")
	})
}
