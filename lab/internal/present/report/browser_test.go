package report

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"splab/internal/testenv"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// browser is one tab of a real Chromium, which notes every request and complaint.
type browser struct {
	ctx context.Context

	mu       sync.Mutex
	problems []string
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	i := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if i < 0 {
		testenv.Missing(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(names[i]),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.WSURLReadTimeout(time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := &browser{ctx: ctx}
	if err := chromedp.Listen(ctx, b.note); err != nil {
		// as where a container denies it a sandbox
		if strings.Contains(err.Error(), "chrome failed to start") {
			testenv.Missing(t, "a Chromium that starts: "+err.Error())
		}
		t.Fatal(err)
	}
	return b
}

func (b *browser) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasSuffix(url, "/report.html") && !strings.HasPrefix(url, "data:") {
			b.problems = append(b.problems, "request for "+url)
		}
	case *runtime.EventExceptionThrown:
		b.problems = append(b.problems, fmt.Sprint("exception: ", e.ExceptionDetails.Exception.Description))
	case *runtime.EventConsoleAPICalled:
		b.problems = append(b.problems, fmt.Sprint("console.", e.Type))
	case *log.EventEntryAdded:
		b.problems = append(b.problems, "log: "+e.Entry.Text)
	}
}

func (b *browser) takeProblems() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	problems := b.problems
	b.problems = nil
	return problems
}

// tab is the browser showing one page for one test.
type tab struct {
	*browser
	t *testing.T
}

// open loads a page from a file, and fails the test at its end if the page
// asked for anything else or wrote to the console.
func (b *browser) open(t *testing.T, html string, width int64) tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(html), 0o644); err != nil {
		t.Fatal(err)
	}
	p := tab{b, t}
	p.do(chromedp.EmulateViewport(width, 900), chromedp.Navigate("file://"+path))
	t.Cleanup(func() {
		if problems := b.takeProblems(); len(problems) > 0 {
			t.Errorf("the page caused: %q", problems)
		}
	})
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// helpers are in scope for the expressions below.
const helpers = `const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)],
	frame = (name) => $$("#flame-graph g").find((g) => g.getAttribute("name") === name),
	share = (name) =>
		(frame(name)?.querySelector("rect").getAttribute("width") / $("#flame-graph").clientWidth).toFixed(2),
	fill = (name) => frame(name).querySelector("rect").getAttribute("fill"),
	pick = (s, text) => {
		$(s).selectedIndex = [...$(s).options].findIndex((o) => o.text === text);
		$(s).dispatchEvent(new Event("change"));
	};`

func (p tab) eval(expression string) string {
	p.t.Helper()
	got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("{"+helpers+"String("+expression+")}"))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return got
}

// expect waits for an expression to have a value, since frames are drawn on a later tick.
func (p tab) expect(expression, want string) {
	p.t.Helper()
	got := p.eval(expression)
	for deadline := time.Now().Add(20 * time.Second); got != want &&
		time.Now().Before(deadline); got = p.eval(expression) {
		time.Sleep(10 * time.Millisecond)
	}
	if got != want {
		p.t.Fatalf("%s is %q, want %q", expression, got, want)
	}
}
