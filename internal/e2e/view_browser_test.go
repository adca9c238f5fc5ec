package e2e

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"naxos/internal/e2e/e2etest"
)

// browser is a tab of a real Chromium.
type browser struct {
	p   *e2etest.Project
	ctx context.Context

	mu sync.Mutex
	// complaints are the console's errors, which include whatever the content policy refused.
	complaints []string
}

func needChromium(t testing.TB) string {
	tools := os.Getenv("NAXOS_TEST_TOOLS")
	if tools == "" {
		t.Skip("NAXOS_TEST_TOOLS is not set")
	}
	return filepath.Join(tools, "bin", "chromium")
}

func openBrowser(p *e2etest.Project) *browser {
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(needChromium(p.T)), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.NoInheritEnv, chromedp.Env(p.Env...),
		chromedp.WindowSize(1280, 900), chromedp.Flag("force-prefers-reduced-motion", true),
	})...)
	p.T.Cleanup(closeBrowser)
	b := &browser{p: p}
	b.ctx, _ = chromedp.NewContext(ctx)
	p.T.Cleanup(func() {
		if p.T.Failed() {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			p.T.Logf("the page says:\n%s", text)
		}
		_ = chromedp.Cancel(b.ctx) // closeBrowser kills what is left
	})
	b.do()
	messages := chromedp.Console(b.ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			} else if m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleException {
				b.mu.Lock()
				b.complaints = append(b.complaints, m.Text)
				b.mu.Unlock()
			}
		}
	}()
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.p.T.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.p.T.Fatal(err)
	}
}

// holds waits until a JavaScript expression is true.
func (b *browser) holds(format string, args ...any) {
	b.p.T.Helper()
	expression := fmt.Sprintf(format, args...)
	until(b.p, expression, func() bool {
		yes, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")) // a page that is loading fails
		return yes
	})
}

// see waits for a visible element with this text in it.
func (b *browser) see(selector, text string) {
	b.p.T.Helper()
	b.holds(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%q))`, selector, text)
}

func (b *browser) click(selector string) {
	b.p.T.Helper()
	b.see(selector, "")
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) press(keys string) {
	b.p.T.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *browser) expectNoComplaint() {
	b.p.T.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.complaints) > 0 {
		b.p.T.Errorf("the console has errors: %q", b.complaints)
	}
}

// serving starts a naxos that serves the page, and gives the address that it prints.
func serving(p *e2etest.Project, args ...string) (server *background, address string) {
	p.T.Helper()
	output, input, err := os.Pipe()
	if err != nil {
		p.T.Fatal(err)
	}
	server = &background{Cmd: p.Command(e2etest.Binary(), args...)}
	server.Stdout, server.Stderr = input, input
	if err := server.Start(); err != nil {
		p.T.Fatal(err)
	}
	_ = input.Close()
	p.T.Cleanup(func() {
		server.stop()
		_ = output.Close()
	})
	lines := bufio.NewScanner(output)
	for address == "" {
		if !lines.Scan() {
			p.T.Fatalf("naxos %v printed no address:\n%s", args, &server.output)
		}
		fmt.Fprintln(&server.output, lines.Text())
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+/\?token=\S+`).FindString(lines.Text())
	}
	go func() {
		for lines.Scan() { // a full pipe would hold the program up
		}
	}()
	return server, address
}
