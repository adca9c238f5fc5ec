package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"naxos/internal/e2e/e2etest"
	"naxos/internal/store"
)

// longRun is a project after a run of so many stories and events. Two stories are really run, one that lands and one
// that fails, and their records are copied for the rest: one story in ten has failed.
func longRun(b *testing.B, stories, events int) *e2etest.Project {
	p := shop(b, "{}", "S0", "S9")
	p.Play("S9.implementer", "tests")
	p.Must(1, "run")
	st, err := store.Open(store.Dir(filepath.Join(p.Dir, ".git")))
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = st.Close() }()
	type history struct {
		row    store.Story
		calls  []store.Call
		events []store.Event
	}
	histories := map[string]history{}
	rows, _ := st.Stories(e2etest.Feature)
	for _, row := range rows {
		calls, _ := st.StoryCalls(e2etest.Feature, row.ID)
		events, _ := st.Events(store.Filter{Feature: e2etest.Feature, Story: row.ID})
		histories[row.ID] = history{row, calls, events}
	}
	entries := numbered(stories)
	err = st.Update(func(tx *store.Tx) error {
		for i, id := range numbered(stories) {
			if i >= 10 {
				entries[i] += fmt.Sprintf(":S%d,S%d", i/20*10, i/30*10+i%9)
			}
			h := histories[map[bool]string{false: "S0", true: "S9"}[i%10 == 9]]
			for range events/stories - len(h.events) {
				tx.Append(store.Event{Feature: e2etest.Feature, Story: id, Kind: store.Activity, Level: store.Debug, Message: "Edit src/" + id})
			}
			if id == h.row.ID {
				continue
			}
			h.row.ID = id
			tx.PutStory(e2etest.Feature, h.row)
			for _, call := range h.calls {
				call.ID, call.Story = call.ID+id, id
				tx.PutCall(call)
			}
			for _, e := range h.events {
				if e.Story = id; e.Kind == store.CallStarted || e.Kind == store.CallEnded {
					e.Ref += id
				}
				tx.Append(e)
			}
		}
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	p.Write(map[string]string{e2etest.PlanFile: strings.ReplaceAll(e2etest.Plan(entries...), `, "status": "pending"`, "")})
	sh(p, `sed -i.old '/"id": "S9"/s/}/, "status": "failed"}/; /"id": "S0"/s/}/, "status": "passed"}/' `+e2etest.PlanFile)
	if status := p.Must(0, "status"); !strings.Contains(status, fmt.Sprintf("%d of %d passed, %d failed", stories/10*9, stories, stories/10)) {
		b.Fatal(status[:200])
	}
	return p
}

func milliseconds(do func()) float64 {
	began := time.Now()
	do()
	return 1000 * time.Since(began).Seconds()
}

// Each figure is from asking a new server for the page until a frame with the view's content has been drawn.
func BenchmarkThePage(b *testing.B) {
	needChromium(b)
	p := longRun(b, 1000, 100_000)
	tab := openBrowser(p)
	for _, view := range [][2]string{
		{"graph", ".node .title"}, {"stories", "tbody a"}, {"timeline", ".track .span"}, {"cost", "tbody a"},
		{"graph&story=S509&part=attempts", ".steps li"},
	} {
		b.ReportMetric(medianOf(5, func() float64 {
			server, address := serving(p, "serve")
			defer server.stop()
			defer tab.do(chromedp.Navigate("about:blank"))
			return milliseconds(func() {
				tab.do(chromedp.Navigate(address+"#view="+view[0]), chromedp.Poll[chromedp.Void](fmt.Sprintf("document.querySelector(%q) !== null", view[1])),
					chromedp.Evaluate[chromedp.Void]("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))", chromedp.EvalAwaitPromise))
			})
		}), "ms-"+view[0][strings.LastIndexByte(view[0], '=')+1:])
	}
}

func BenchmarkTheTerminalView(b *testing.B) {
	p := longRun(b, 1000, 100_000)
	var c *console
	b.ReportMetric(milliseconds(func() {
		c = atConsole(p, 80, 24, e2etest.Binary(), "status", "--watch")
		c.see(`900 of 1000 passed`)
	}), "ms-to-open")
	b.ReportMetric(medianOf(9, func() float64 {
		c.press("g", `❯ ✓ S0`)
		return milliseconds(func() { c.press("G", `(?s)❯ ✗ S999.*failed: `) })
	}), "ms-to-a-story")
	b.ReportMetric(peakMebibytes(c.cmd.Process.Pid), "MiB")
}

func BenchmarkReadingALongRun(b *testing.B) {
	p := longRun(b, 10_000, 200_000)
	for _, command := range []string{
		"status", "status --json", "status --cost", "report", "report --markdown", "report --html", "diagnose", "runs", "logs", "logs --story S5009",
	} {
		b.Run(command, func(b *testing.B) {
			var last usage
			b.ReportMetric(1000*medianOf(3, func() float64 {
				last = measure(p, e2etest.Binary(), strings.Fields(command)...)
				return last.seconds
			}), "ms")
			b.ReportMetric(last.mebibytes, "MiB")
		})
	}
}

// The run shows its terminal view and serves its page, with the transcript open, while the agent prints.
func BenchmarkWatchingAGigabyte(b *testing.B) {
	needChromium(b)
	p := shop(b, "{}", "A")
	p.Env = append(p.Env, "NAXOS_WEB_TOKEN="+webToken)
	p.Play("implementer", `await go; yes 'The agent has much to say, and says all of it more than once.' | head -c 1073741824
		printf '\nThat is all.\n'; await seen; solve`)
	const port = 7070 // the network is the tests' own
	c := atConsole(p, 80, 24, e2etest.Binary(), "run", "--web", "--port", strconv.Itoa(port))
	c.see(`implementer started`)
	tab := openBrowser(p)
	tab.do(chromedp.Navigate(fmt.Sprintf("http://127.0.0.1:%d/?token=%s#story=A&part=transcript", port, webToken)))
	tab.see("pre.output", "")
	sh(p, `: >"$STAGE/go"`)
	c.see(`That is all`)
	tab.see("pre.output", "That is all")
	b.ReportMetric(peakMebibytes(c.cmd.Process.Pid), "MiB-run")
	sh(p, `: >"$STAGE/seen"`)
	c.ends(0)

	logs := measure(p, e2etest.Binary(), "logs", "--output")
	b.ReportMetric(logs.seconds, "s-logs")
	b.ReportMetric(logs.mebibytes, "MiB-logs")
}

// peakMebibytes is the most memory that a live process has held. It is known only on Linux.
func peakMebibytes(pid int) (mebibytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(peak, &mebibytes)
	return mebibytes / 1024
}
