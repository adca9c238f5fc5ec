package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"naxos/internal/ask/asktest"
	"naxos/internal/e2e/e2etest"
)

func TestInitPairsTelegramAndTheNextQuestionGoesThere(t *testing.T) {
	t.Parallel()
	p, bot := e2etest.New(t, e2etest.Shell()), asktest.NewTelegram(t, -77)
	own := filepath.Join(p.Root, "home/.nax/config.json")
	furnished, err := os.ReadFile(own)
	if err != nil {
		t.Fatal(err)
	}
	before := fmt.Sprintf("{ // mine\n\"interaction\": {\"plugin\": \"Telegram\", \"config\": {\"apiUrl\": %q}},%s", bot.URL(), furnished[1:])
	if err := os.WriteFile(own, []byte(before), 0o644); err != nil {
		t.Fatal(err)
	}
	if out := p.Must(2, "init", "--telegram"); !strings.Contains(out, "NAX_TELEGRAM_TOKEN") {
		t.Errorf("with no token and no terminal: %s", out)
	}

	pair := p.Command(e2etest.Binary(), "init", "--telegram")
	pair.Env = append([]string{"NAX_TELEGRAM_TOKEN=" + asktest.TelegramToken}, p.Env...)
	out, err := pair.StdoutPipe()
	if err != nil || pair.Start() != nil {
		t.Fatal("naxos did not start", err)
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if i := strings.Index(lines.Text(), "/start@"); i >= 0 {
			bot.Reply(asktest.Message{}, lines.Text()[i:], asktest.Owner)
		}
	}
	if err := pair.Wait(); err != nil {
		t.Fatal(err)
	}
	after, _ := os.ReadFile(own)
	if info, err := os.Stat(own); err != nil || info.Mode().Perm() != 0o600 || !strings.Contains(string(after), "// mine") {
		t.Fatalf("the settings are %v (%v):\n%s", info.Mode(), err, after)
	}
	if shown := p.Must(0, "config"); strings.Contains(shown, asktest.TelegramToken) || strings.Contains(shown, "warning:") {
		t.Errorf("config shows:\n%s", shown)
	}

	p.Write(map[string]string{e2etest.PlanFile: e2etest.Plan("A"), ".nax/config.json": `{"interaction": {"triggers": {"pre-merge": true}}}`})
	run := p.Command(e2etest.Binary(), "run")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = run.Process.Kill() })
	bot.Press(bot.Await("May it land?"), "Approve", asktest.Owner)
	if err := run.Wait(); err != nil || len(p.Landed()) != 1 {
		t.Errorf("landed %v (%v)", p.Landed(), err)
	}
}
