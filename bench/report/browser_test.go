package report

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// misplacedText lists the text that leaves its figure or touches other text, and a page that scrolls sideways.
const misplacedText = `(() => {
	const faults = [], figures = [...document.querySelectorAll("svg")];
	if (!figures.length) faults.push("there is no figure");
	if (document.body && document.documentElement.scrollWidth > innerWidth) faults.push("the page is wider than the window");
	for (const figure of figures) {
		const frame = figure.getBoundingClientRect(), title = figure.querySelector("title").textContent;
		const texts = [...figure.querySelectorAll("text")].map(t => [t.textContent, t.getBoundingClientRect()]);
		texts.forEach(([text, a], i) => {
			if (a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom)
				faults.push(title + ": clipped: " + text);
			for (const [other, b] of texts.slice(0, i))
				if (Math.min(a.right, b.right) > Math.max(a.left, b.left) && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1.5)
					faults.push(title + ": " + text + " overlaps " + other);
		});
	}
	return faults.slice(0, 10);
})()`

// widestTypeface stands for a machine that has neither Helvetica nor its like.
const widestTypeface = `document.querySelectorAll("svg").forEach(s => s.setAttribute("font-family", "DejaVu Sans"))`

const hostile = `</text></svg><img src="/x" onerror="alert(1)"><script>`

// browser is one tab of a real Chromium.
type browser struct {
	ctx      context.Context
	mu       sync.Mutex
	requests []string
}

func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(rigtest.NeedProgram(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browser{ctx: ctx}
	must(t, chromedp.Do(ctx))
	must(t, chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok && !strings.HasPrefix(sent.Request.URL, "data:") {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.requests = append(b.requests, sent.Request.URL)
		}
	}))
	return b
}

func evaluate[T any](t *testing.T, b *browser, expression string) T {
	t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	must(t, err)
	return value
}

// inspect opens the file, and checks that it asks for nothing else and that all its text can be read.
func (b *browser) inspect(t *testing.T, path string, width int64) {
	t.Helper()
	must(t, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 800), chromedp.Navigate("file://"+path)))
	for _, expression := range []string{misplacedText, widestTypeface + ";" + misplacedText} {
		for _, fault := range evaluate[[]string](t, b, expression) {
			t.Errorf("%s at %d px: %s", filepath.Base(path), width, fault)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.requests, []string{"file://" + path}) {
		t.Errorf("%s made the requests %q", path, b.requests)
	}
	b.requests = nil
}

func hostileRun() *result.Run {
	run := sampleRun(0, hostile, time.Millisecond, 2, 200)
	run.Notes, run.Machine.CommandLine, run.Setup.Load = []string{hostile}, hostile, hostile
	for _, m := range run.Measurements {
		m.Name, m.Note = "<script>"+strings.ReplaceAll(m.Name, "/", "/<img>"), hostile
		if m.Peer != "" {
			m.Peer = hostile
		}
	}
	return run
}

func TestInBrowser(t *testing.T) {
	b := newBrowser(t)
	for name, runs := range map[string][]*result.Run{
		"kernels": kernels(3000), "crowd": crowd(), "odd": oddRuns(), "hostile": {hostileRun(), sampleRun(1, "plain", 0, 2, 200)},
	} {
		t.Run(name, func(t *testing.T) {
			folder, o := t.TempDir(), Options{Title: hostile, Notes: []string{hostile}}
			page, overview := filepath.Join(folder, "report.html"), filepath.Join(folder, "overview.svg")
			must(t, WriteHTML(page, runs, o))
			must(t, WriteOverview(overview, runs, o))
			b.inspect(t, overview, 1000)
			b.inspect(t, page, 380)
			b.inspect(t, page, 1000)
			if n := evaluate[int](t, b, `document.querySelectorAll("img, script").length`); n > 0 {
				t.Errorf("text became %d elements", n)
			}
			places := []string{"title", "h1", ".warnings strong"}
			if name == "hostile" {
				places = append(places, ".runs b", "summary b")
			}
			for _, place := range places {
				if text := evaluate[string](t, b, `document.querySelector("`+place+`").textContent`); text != hostile {
					t.Errorf("%s reads %q", place, text)
				}
			}
		})
	}
}
