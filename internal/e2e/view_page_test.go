package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"naxos/internal/e2e/e2etest"
)

const webToken = "a-token-for-these-tests"

// markup would run a script, and leave a marquee, wherever it was taken for HTML.
const markup = `</script><marquee><img src=x onerror=window.owned=1>`

func TestThePageShowsAndSteersARun(t *testing.T) {
	t.Parallel()
	needChromium(t)
	p := shop(t, reviewGate, "A", "B", "C:A")
	p.Write(map[string]string{e2etest.PlanFile: strings.Replace(e2etest.Plan("A", "B", "C:A"), "Make A", markup, 1)})
	p.Play("A.implementer", fmt.Sprintf(`echo '%s'; await more; echo 'and more'; await go; solve; printf '%[1]s\342\200\256\n' >src/A
		echo '{"costUsd": 0.25}'`, markup))
	p.Play("B.implementer.2", "solve; echo teal >src/B")
	p.Play("C.implementer", "await never")
	run, address := serving(p, "run", "--web")
	b := openBrowser(p)
	inert := func() { b.holds(`!window.owned && !document.querySelector("marquee")`) }

	b.do(chromedp.Navigate(address))
	b.see(`.node.critical[data-story=A][data-state=in-progress]`, markup)
	b.see(`.node.critical[data-story=C][data-state=pending]`, "Make C")
	b.holds(`!location.href.includes("token")`)

	// The agent's output comes as it is written.
	b.click(`.node[data-story=A]`)
	b.click(`.panel a[data-key=transcript]`)
	b.see(`.panel .output`, markup)
	sh(p, `: >"$STAGE/more"`)
	b.see(`.panel .output`, "and more")
	inert()
	sh(p, `: >"$STAGE/go"`)
	b.see(`.node[data-story=A][data-state=paused]`, "Needs you")
	b.holds(`document.title === "(2) shop · naxos"`)

	b.press(kb.Escape + "5")
	b.do(chromedp.ScrollIntoView(chromedp.CSS(`[data-about=A]`)))
	b.see(`.inbox [data-about=A] .added`, markup+"<U+202E>")
	inert()
	b.click(`.inbox [data-about=A] [data-action=approve]`)
	b.see(`.figure`, "1 of 3 stories passed")

	// A rejection, by keyboard.
	b.do(chromedp.SendKeys(chromedp.CSS(`.inbox [data-about=B] textarea`), "make it teal"))
	b.press(kb.Tab + kb.Tab + kb.Enter)
	b.see(`.inbox [data-about=B] .added`, "+teal")
	prompt, _ := os.ReadFile(filepath.Join(p.Stage, "B.implementer.2.prompt"))
	contains(t, string(prompt), "make it teal")

	b.press("3")
	for _, kind := range []string{"call", "check", "wait"} {
		b.see(`.lane[data-story=A] .span.`+kind, "")
	}
	b.holds(`!document.querySelector(".lane[data-story=A] .bad")`) // its test was meant to fail on the old code
	b.press("4")
	b.see(`.costs tr`, "$0.25")
	b.click(`.costs a[data-key=A]`)
	b.see(`.panel .tests`, "tests/A_test.sh")
	b.click(`.panel a[data-key=attempts]`)
	b.see(`.panel .steps`, "Implementer")
	b.click(`.panel a[data-key=diff]`)
	b.see(`.panel .added`, markup)
	inert()

	// On a phone in the dark, no view is wider than the screen.
	b.do(chromedp.EmulateViewport(360, 740))
	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark); err != nil {
		t.Fatal(err)
	}
	b.holds(`getComputedStyle(document.body).backgroundColor.match(/\d+/g).every((part) => part < 64)`)
	for _, view := range []string{"inbox", "cost", "timeline", "graph", "stories"} {
		b.do(chromedp.Evaluate[chromedp.Void](`location.hash = "view=` + view + `"`))
		b.see(`.app > .tabs [aria-current][data-key=`+view+`]`, "")
		b.holds(`document.documentElement.scrollWidth <= 360`)
	}
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Reload()) // which has only the cookie to go by

	b.click(`.stories a[data-key=C]`)
	b.click(`[data-command=skip]`)
	b.see(`dialog`, "Skip C?")
	b.press("not today" + kb.Enter)
	b.see(`.panel .note`, "not today")
	b.click(`[data-command=retry]`)
	b.see(`.panel .badge`, "Implementer")
	b.click(`[data-command=pause]`)
	b.see(`.masthead .badge`, "Paused")
	b.click(`[data-command=resume]`)
	b.see(`.masthead .badge`, "Running")
	b.expectNoComplaint()

	// The report needs no server, and no other file.
	report := filepath.Join(p.Root, "report.html")
	if err := os.WriteFile(report, []byte(p.Must(0, "report", "--html")), 0o644); err != nil {
		t.Fatal(err)
	}
	b.click(`[data-command=abort]`)
	b.click(`dialog .primary`)
	b.see(`.masthead .badge`, "Aborted")
	b.see(`.notices`, "no longer served")
	if code := run.wait(); code != 1 || !slices.Equal(p.Landed(), []string{"A"}) {
		t.Errorf("the run ended with %d, and landed %v", code, p.Landed())
	}
	b.do(chromedp.Navigate("file://" + report))
	b.see(`.node[data-story=A][data-state=passed]`, markup)
	b.see(`.lane[data-story=B] .span.call`, "")
	b.holds(`/tests\/A_test.sh.*review-gate by .*web/.test(document.getElementById("story-A").textContent)`)
	b.holds(`performance.getEntriesByType("resource").every(({ name }) => name.startsWith("data:"))`)
	inert()

	walkALargeGraph(shop(t, "{}", chain(400)...), b)
}

func chain(length int) []string {
	stories := numbered(length)
	for i := 1; i < length; i++ {
		stories[i] += fmt.Sprint(":S", i-1)
	}
	return stories
}

// A large graph has cards only near the part in sight, which keys and scrolling move.
func walkALargeGraph(p *e2etest.Project, b *browser) {
	_, address := serving(p, "serve")
	b.do(chromedp.Navigate(address))
	b.see(`.notices`, "naxos run -f shop")
	b.see(`.node[data-story=S0]`, "Make S0")
	b.holds(`document.querySelectorAll(".node").length < 100`)
	b.do(chromedp.Focus(chromedp.CSS(`.node[data-story=S0]`)))
	b.press(strings.Repeat(kb.ArrowDown, 15) + kb.Enter)
	b.see(`.panel h2`, "Make S15")
	b.do(chromedp.Evaluate[chromedp.Void](`document.querySelector(".viewport").scrollTo(1e6, 1e6)`))
	b.see(`.node[data-story=S399]`, "Make S399")

	// An edit of the plan shows at once.
	p.Write(map[string]string{e2etest.PlanFile: e2etest.Plan()})
	b.see(`.graph .empty`, "no stories yet")
}

// site makes requests of a page that is being served.
type site struct {
	t      *testing.T
	origin string
}

func siteAt(t *testing.T, address string) site {
	origin, _, _ := strings.Cut(address, "/?")
	return site{t, origin}
}

// ask sends "METHOD PATH [BODY]" with headers, given as names and values, and wants this status in reply.
func (s site) ask(status int, request string, headers ...string) (http.Header, string) {
	s.t.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	req, err := http.NewRequestWithContext(s.t.Context(), parts[0], s.origin+parts[1], strings.NewReader(parts[2]))
	if err != nil {
		s.t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	var body []byte
	if reply.Header.Get("Content-Type") != "text/event-stream" { // which has no end
		body, _ = io.ReadAll(reply.Body)
	}
	if reply.StatusCode != status {
		s.t.Errorf("%.100s with %q got %d, not %d: %.200s", request, headers, reply.StatusCode, status, body)
	}
	return reply.Header, string(body)
}

func TestEveryRouteOfThePageIsGuarded(t *testing.T) {
	t.Parallel()
	p := shop(t, reviewGate, "A")
	p.Env = append(p.Env, "NAXOS_WEB_TOKEN="+webToken)
	p.Play("implementer", `echo "the token is [$NAXOS_WEB_TOKEN]"; solve`)
	p.Must(3, "run")
	question := onlyQuestion(p, "review-gate")
	_, address := serving(p, "serve")
	s := siteAt(t, address)
	const auth, token = "Authorization", "Bearer " + webToken

	header, _ := s.ask(200, "GET /?token="+webToken)
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	contains(t, header.Get("Set-Cookie"), "HttpOnly", "SameSite=Strict")
	contains(t, header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	_, story := s.ask(200, "GET /api/story?id=A", auth, token)
	log := url.QueryEscape(regexp.MustCompile(`"log":"([^"]+)"`).FindStringSubmatch(story)[1])

	reads := []string{
		"GET /", "GET /main.js", "GET /metrics", "GET /api/features", "GET /api/follow", "GET /api/status", "GET /api/timeline", "GET /api/costs",
		"GET /api/story?id=A", "GET /api/diff?id=A", "GET /api/question?id=" + question, "GET /api/tail?log=" + log, "GET /api/log?log=" + log,
	}
	approve := fmt.Sprintf(`POST /api/answer {"id": %q, "action": "approve"}`, question)
	acts := []string{approve, "POST /api/pause {}", "POST /api/resume {}", "POST /api/abort {}", `POST /api/skip {"id": "A"}`, `POST /api/retry {"id": "A"}`}
	for _, request := range slices.Concat(reads, acts, []string{"GET /nothing", "OPTIONS /api/answer"}) {
		s.ask(401, request)
		s.ask(401, request, auth, token+"x")
		s.ask(401, request, "Cookie", cookie+"x")
		s.ask(403, request, auth, token, "Host", "localhost.example.invalid")
		s.ask(403, request, auth, token, "Origin", "http://example.invalid")
		s.ask(403, request, auth, token, "Origin", "http://127.0.0.1:1")
		s.ask(403, request, auth, token, "Origin", "null")
	}
	for _, request := range reads {
		s.ask(200, request, "Cookie", cookie)
		s.ask(200, request, auth, token, "Origin", s.origin)
	}
	for _, request := range acts {
		s.ask(401, request, "Cookie", cookie)
	}
	s.ask(401, "GET /?token=")
	s.ask(200, "GET /", auth, token, "Host", "localhost:9") // as through a tunnel

	// A log is a download, and only a log is; an agent never had the token.
	header, text := s.ask(200, "GET /api/log?log="+log, auth, token)
	contains(t, text+header.Get("Content-Type")+header.Get("Content-Disposition"), "the token is []", "text/plain", "attachment")
	for _, name := range []string{"store.db", "logs/shop/../../store.db", "../config", filepath.Join(p.Dir, "check.sh")} {
		s.ask(404, "GET /api/log?log="+url.QueryEscape(name), auth, token)
	}

	s.ask(404, "GET /api/status?feature=blog", auth, token)
	s.ask(404, "GET /api/story?id=Z", auth, token)
	s.ask(404, `POST /api/answer {"id": "qnothing", "action": "approve"}`, auth, token)
	s.ask(400, "POST /api/answer {", auth, token)
	s.ask(400, strings.Replace(approve, "approve", "choose", 1), auth, token)
	s.ask(413, `POST /api/abort {"value": "`+strings.Repeat("x", 140<<10)+`"}`, auth, token)
	s.ask(409, "POST /api/pause {}", auth, token)
	s.ask(204, approve, auth, token)
	s.ask(409, approve, auth, token)

	port := s.origin[strings.LastIndexByte(s.origin, ':')+1:]
	contains(t, p.Must(2, "serve", "--port", port), "choose another port")
	contains(t, p.Must(2, "run", "--web", "--port", port), "choose another port")
	contains(t, p.Must(2, "run", "--port", port), "--web")
	p.Env = append(p.Env, "NAXOS_WEB_TOKEN=short")
	contains(t, p.Must(2, "serve"), "at least 16 characters")
}

func TestMetricsAndTheTimelineTellWhatHappened(t *testing.T) {
	t.Parallel()
	// The webhook's receiver is a server of this test that takes nothing.
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	p := shop(t, fmt.Sprintf(`{"interaction": {"triggers": {"review-gate": true},
		"channels": [{"type": "webhook", "url": %q, "callbackPort": 0}]}}`, receiver.URL), "A", "B", "C")
	p.Write(map[string]string{".nax/features/blog/prd.json": "{"})
	p.Play("A.implementer", `solve; echo '{"costUsd": 0.25}'`)
	p.Play("B.implementer.1", `echo '{"retryAfterSeconds": 1}'; exit 75`)
	p.Play("C.implementer", "tests")
	p.Must(3, "run", "-f", "shop", "--no-wait")
	_, address := serving(p, "serve")
	s := siteAt(t, address)
	_, token, _ := strings.Cut(address, "?")
	question := regexp.MustCompile(`(\w+)  shop · A`).FindStringSubmatch(p.Must(0, "interact", "list"))[1]
	s.ask(204, fmt.Sprintf(`POST /api/answer?%s {"id": %q, "action": "approve"}`, token, question))
	p.Must(3, "run", "-f", "shop", "--no-wait")

	if _, spans := s.ask(200, "GET /api/timeline?"+token); !regexp.MustCompile(`"kind":"limit"[^}]*"end":`).MatchString(spans) {
		t.Errorf("the timeline has no wait for the rate limit: %s", spans)
	}
	_, metrics := s.ask(200, "GET /metrics?"+token)
	contains(t, metrics,
		`naxos_questions_total{feature="shop",trigger="review-gate",channel="web",outcome="approve"} 1`+"\n",
		`naxos_questions_open{feature="shop"} 1`+"\n",
		`naxos_time_to_answer_seconds_count{feature="shop",trigger="review-gate",channel="web"} 1`+"\n",
		`naxos_stories{feature="shop",status="passed"} 1`+"\n", `naxos_stories{feature="shop",status="failed"} 1`+"\n",
		`naxos_attempts{feature="shop"} 5`+"\n", `naxos_agent_calls_total{feature="shop",tier="balanced"} 1`+"\n",
		`naxos_cost_dollars_total{feature="shop",tier="fast"} 0.25`+"\n", `naxos_tokens_total{feature="shop",tier="fast",kind="input"} 0`+"\n",
		`naxos_readable{feature="shop"} 1`+"\n", `naxos_readable{feature="blog"} 0`+"\n", "# TYPE naxos_time_to_answer_seconds histogram\n")
	if !regexp.MustCompile(`naxos_delivery_failures_total\{feature="shop",channel="webhook"\} [1-9]`).MatchString(metrics) {
		t.Errorf("no failed delivery is counted:\n%s", metrics)
	}
}
