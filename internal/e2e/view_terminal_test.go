package e2e

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"naxos/internal/e2e/e2etest"
)

// console is a program on a pseudo-terminal, whose screen an emulator keeps.
type console struct {
	p   *e2etest.Project
	cmd *exec.Cmd
	tty *os.File
	// drained is closed once the program's last output is on the screen.
	drained chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      bytes.Buffer
}

const (
	keyDown  = "\x1b[B"
	keyEnter = "\r"
	keyCtrlC = "\x03"
)

func atConsole(p *e2etest.Project, width, height int, program string, args ...string) *console {
	p.T.Helper()
	c := &console{p: p, cmd: p.Command(program, args...), emulator: vt.NewEmulator(width, height), drained: make(chan struct{})}
	c.cmd.Env = slices.Concat([]string{"TERM=xterm-256color", "USER=tester"}, p.Env)
	var err error
	if c.tty, err = pty.StartWithSize(c.cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		p.T.Fatal(err)
	}
	go func() { _, _ = io.Copy(struct{ io.Writer }{c.tty}, c.emulator) }() // the terminal's replies
	go func() {
		defer close(c.drained)
		_, _ = io.Copy(c, c.tty) // it ends with an error when the program does
	}()
	p.T.Cleanup(func() {
		if p.T.Failed() {
			p.T.Logf("the screen of %v:\n%s", args, c.screen())
		}
		if c.cmd.ProcessState == nil {
			_ = c.cmd.Process.Signal(syscall.SIGTERM)
			c.wait()
		}
		_, _ = c.tty.Close(), c.emulator.InputPipe().(io.Closer).Close()
	})
	return c
}

func (c *console) Write(output []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw.Write(output)
	return c.emulator.Write(output)
}

func (c *console) screen() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.emulator.String()
}

// see waits until the screen matches each pattern, in turn.
func (c *console) see(patterns ...string) {
	c.p.T.Helper()
	for _, pattern := range patterns {
		wanted := regexp.MustCompile(pattern)
		until(c.p, pattern, func() bool { return wanted.MatchString(c.screen()) })
	}
}

// press types keys, and waits for what they should bring.
func (c *console) press(keys string, patterns ...string) {
	c.p.T.Helper()
	if _, err := c.tty.WriteString(keys); err != nil {
		c.p.T.Fatal(err)
	}
	c.see(patterns...)
}

func (c *console) resize(width, height int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.emulator.Resize(width, height)
	if err := pty.Setsize(c.tty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		c.p.T.Error(err)
	}
}

func (c *console) wait() int {
	_ = c.cmd.Wait() // the code says it all
	<-c.drained
	return c.cmd.ProcessState.ExitCode()
}

// ends waits for an exit code, and for a terminal that is as it was found.
func (c *console) ends(code int) {
	c.p.T.Helper()
	if got := c.wait(); got != code {
		c.p.T.Fatalf("it ended with %d, not %d", got, code)
	}
	if c.emulator.IsAltScreen() || c.emulator.CursorHidden() {
		c.p.T.Error("the terminal was not restored")
	}
}

const reviewGate = `{"interaction": {"triggers": {"review-gate": true}}}`

func TestQuestionsAreAnsweredInTheTerminalView(t *testing.T) {
	t.Parallel()
	p := shop(t, reviewGate, "A")
	p.Play("A.implementer.1", `solve; printf '\033]hidden\007\n' >src/A`)
	p.Play("A.implementer.2", `solve; echo teal >src/A`)
	c := atConsole(p, 80, 24, e2etest.Binary(), "run")
	c.see(`shop +waiting for you`, `\? A +Make A +paused +fast +1`, `enter answer`)
	c.press(keyEnter, `review-gate`, `a Approve +r Reject`, `\+\x{fffd}\]hidden`, `\+test -f src/A`)
	c.press(" ", `Reject: send it back`)
	c.press("r", `Reason`)
	c.press("make it teal", `make it teal█`)
	c.press(keyEnter)
	c.see(`(?s)waiting for you.*reject, by tester.*implementer finished.*May it go on.*enter answer`)
	c.press(keyEnter, `\+teal`)
	c.press("a", `Approve: `)
	c.press(keyEnter)
	c.ends(0)

	// The view leaves the run's lines and its summary behind.
	c.see(`landed as`, `shop: completed after`, `Landed on naxos/shop: A`)
	prompt, _ := os.ReadFile(p.Stage + "/A.implementer.2.prompt")
	contains(t, string(prompt), "make it teal")
	contains(t, p.Must(0, "report"), "tester via cli")
}

func TestWhatIsTypedForAClosedQuestionSteersNothing(t *testing.T) {
	t.Parallel()
	p := shop(t, reviewGate, "A")
	p.Must(3, "run")
	c := atConsole(p, 80, 24, e2etest.Binary(), "status", "--watch")
	c.see(`enter answer`)
	c.press(keyEnter+"r", `Reason`)
	p.Must(0, "interact", "respond", onlyQuestion(p, "review-gate"), "--action", "approve")
	c.see(`A +Make A +pending`)
	c.press("slow"+keyEnter, `already closed`) // among the stories, s would skip
	contains(t, p.Must(0, "status"), "○ pending")
}

func TestTheTerminalViewTakesAPlanOfAnySize(t *testing.T) {
	t.Parallel()
	p := shop(t, "{}", chain(1000)...)
	c := atConsole(p, 80, 24, e2etest.Binary(), "status", "--watch")
	c.see(`STORY +1 of 1000`)
	c.press("Gk", `STORY +999 of 1000`, `❯ ○ S998`, `src/S998 is there`)
	p.Write(map[string]string{e2etest.PlanFile: e2etest.Plan()})
	c.see(`The plan has no stories yet`)
	c.press("jGn\t\t" + keyEnter + "q")
	c.ends(0)
}

func TestTheTerminalViewSteersARun(t *testing.T) {
	t.Parallel()
	p := shop(t, "{}", "A", "B", "C:B")
	p.Play("A.implementer", `echo "call $N of A"; await never`)
	p.Play("B.implementer", `await go; solve`)
	p.Play("C.implementer", `mark C-began; await never`)
	c := atConsole(p, 80, 24, e2etest.Binary(), "run")
	c.see(`2 in progress`)
	c.press("g", `❯ ● A`, `call 1 of A`)

	c.press("s", `Skip A\?`)
	c.press("not today"+keyEnter, `A +Make A +skipped`)
	contains(t, p.Must(0, "status"), "given up by tester via cli: not today")
	c.press("r", `call 2 of A`)

	c.press("p", `shop +paused`)
	sh(p, `: >"$STAGE/go"`)
	c.see(`B +Make B +passed`)
	if slices.Contains(p.Calls(), "C implementer fast") {
		t.Error("C began during the pause")
	}
	c.press(keyDown+"\t\t", `\[Diff\]`, `\+test -f src/B`)
	c.press("p", `shop +running`)
	awaitMark(p, "C-began")

	c.press("x", `Abort the run\?`)
	c.press("enough" + keyEnter)
	c.ends(1)
	c.see(`shop: aborted after .*enough`)
}

func TestAgentOutputCannotDisturbTheTerminalView(t *testing.T) {
	t.Parallel()
	p := shop(t, "{}", "A")
	p.Env = append(p.Env, "NO_COLOR=1")
	p.Write(map[string]string{e2etest.PlanFile: strings.Replace(e2etest.Plan("A"), "Make A", `Make \u001b]0;owned\u0007\u001b[2JA`, 1)})
	p.Play("implementer", `printf '\033[31mred\033[0m \033[2J\033[H\033[?1049l\033]52;c;b3duZWQ=\007\033]0;owned\007\007\302\2332J\n'
		printf '10%%\r99%%\n\033]0;never closed\n'; head -c 300 /dev/zero | tr '\0' x; printf '\n日本語 the end\n'; await never`)
	c := atConsole(p, 80, 24, e2etest.Binary(), "run")
	const whole = `(?s)^ shop +running.*Make A.*│ red.*│ 99%.*│ 日本語 the end.*q stop\s*$`
	c.see(whole)
	c.resize(160, 30)
	c.see(`STORY.*COST │ \[Output\]`, `the end`)
	c.resize(20, 5)
	c.see(`story`)
	c.resize(80, 24)
	c.see(whole)

	c.press(keyCtrlC)
	c.ends(130)
	c.see(`shop: interrupted`)
	if found := regexp.MustCompile(`\x1b\](0|52);|\a|\x{9b}|\x1b\[(\d+;)*[349]\d[;m]`).FindString(c.raw.String()); found != "" {
		t.Errorf("%q reached the terminal", found)
	}
}

func TestStatusWatchAttachesToARunElsewhere(t *testing.T) {
	t.Parallel()
	p := shop(t, reviewGate, "A")
	c := atConsole(p, 80, 24, e2etest.Binary(), "status", "--watch")
	c.see(`shop +not started`, `Next: naxos run -f shop`)
	run := start(p, "run", "--wait")
	c.see(`enter answer`)
	c.press("q")
	c.ends(0)

	// Leaving stopped nothing, and the view outlasts the run.
	c = atConsole(p, 80, 24, e2etest.Binary(), "status", "--watch")
	c.see(`enter answer`)
	c.press(keyEnter+"a"+keyEnter, `shop +completed`, `1 of 1 passed`)
	if code := run.wait(); code != 0 {
		t.Errorf("the run ended with %d", code)
	}
	c.press(keyCtrlC)
	c.ends(0)
}

func TestTheTerminalViewKeepsItsPlaceAmongTheChannels(t *testing.T) {
	t.Parallel()
	p := shop(t, `{"interaction": {"triggers": {"review-gate": true}, "channels": [{"type": "cli"}, {"type": "auto"}]}}`, "A")
	p.Play("decider", `echo '{"action": "approve", "confidence": 1, "reasoning": "fine"}'`)
	c := atConsole(p, 80, 24, e2etest.Binary(), "run")
	c.see(`enter answer`)
	c.press("q", `Stop the run\?`)
	c.press(keyEnter)
	c.ends(130)
	if calls := p.Calls(); len(calls) != 1 {
		t.Errorf("auto was asked before the person: %v", calls)
	}
}

func TestTheTerminalViewGivesWayToTheShell(t *testing.T) {
	t.Parallel()
	p := shop(t, "{}", "A")
	p.Play("implementer", "await never")
	c := atConsole(p, 80, 24, "sh", "-c", `set -m; naxos run; echo "back at the shell"; read -r line; fg`)
	c.see(`implementer started`)
	c.press("\x1a", `back at the shell`)
	c.press(keyEnter, `shop +running`)
	c.press(keyCtrlC)
	c.ends(130)
}

func TestClosingTheTerminalInterruptsTheRun(t *testing.T) {
	t.Parallel()
	p := shop(t, "{}", "A")
	p.Play("implementer", "while :; do echo more; sleep 0.1; done") // each redraw lets the closed terminal's last read end
	c := atConsole(p, 80, 24, e2etest.Binary(), "run")
	c.see(`implementer started`)
	if _ = c.tty.Close(); c.wait() != 130 {
		t.Errorf("it ended with %v", c.cmd.ProcessState)
	}
	contains(t, p.Must(0, "status"), "shop: interrupted")
}

func TestARunOnATerminalCanKeepToLines(t *testing.T) {
	t.Parallel()
	for script, line := range map[string]string{
		"naxos run --headless":           "landed as",
		"naxos run --json":               `"kind":"story-passed"`,
		"TERM=dumb naxos run":            "landed as",
		"set -m; naxos run & wait $! ;:": "landed as",
	} {
		p := shop(t, "{}", "A")
		p.Play("implementer", "sleep 0.3; solve") // long enough for a view to open
		c := atConsole(p, 200, 50, "sh", "-c", script)
		c.ends(0)
		if raw := c.raw.String(); !strings.Contains(raw, line) || strings.Contains(raw, "\x1b[?1049h") {
			t.Errorf("%s printed %q", script, raw)
		}
	}
}
