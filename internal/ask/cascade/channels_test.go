package cascade_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"naxos/internal/ask"
	"naxos/internal/ask/asktest"
	"naxos/internal/config"
	"naxos/internal/policy"
)

func TestWebhookStatuses(t *testing.T) {
	t.Parallel()
	_, hook := pair(t)
	r := newRig(t, hook).start()
	id, other := r.ask(), r.ask(summary("Another?"))
	url := hook.Await("Land it?").ID
	body := func(id, action string) string {
		return fmt.Sprintf(`{"requestId": %q, "action": %q, "respondedAt": 1, "via": "timeout"}`, id, action)
	}
	good := body(id, "approve")
	signedAt := func(at time.Time) http.Header {
		signer, err := standard.NewWebhookRaw([]byte(asktest.WebhookSecret))
		check(t, err)
		signature, err := signer.Sign("m1", at, []byte(good))
		check(t, err)
		return http.Header{"Webhook-Id": {"m1"}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {signature}}
	}
	for _, c := range []struct {
		url, body string
		header    http.Header
		want      int
	}{
		{url, good, http.Header{}, 401},
		{url, good, hook.Sign("other"), 401},
		{url, good, signedAt(time.Now().Add(-time.Hour)), 401},
		{url, "{not json", nil, 400},
		{url, "null", nil, 400},
		{url, good + good, nil, 400},
		{url, strings.Replace(good, "respondedAt", "at", 1), nil, 400},
		{url, body(id, "launch"), nil, 400},
		{url, body(id, "continue"), nil, 400},
		{url, body(other, "approve"), nil, 400},
		{strings.Replace(url, id, "qnone", 1), body("qnone", "approve"), nil, 404},
		{strings.Replace(url, "/nax/", "/", 1), good, nil, 404},
		{url, strings.Repeat(" ", 3<<20) + good, nil, 413},
		{url, good, signedAt(time.Now()), 200},
		{url, good, nil, 409},
	} {
		if c.header == nil {
			c.header = hook.Sign(c.body)
		}
		if status, reply := hook.Post(c.url, c.body, c.header); status != c.want {
			t.Errorf("%.80q got %d %s, want %d", c.body, status, reply, c.want)
		}
	}
	if a := r.answered(id, policy.Approve, ""); a.Via != "webhook" || r.question(other).Answer != nil {
		t.Errorf("recorded %+v", a)
	}
}

func TestAWebhookTokenOpensOneQuestion(t *testing.T) {
	t.Parallel()
	hook := asktest.NewWebhook(t, "")
	r := newRig(t, hook).start()
	id, other := r.ask(), r.ask(summary("Another?"))
	url := strings.Replace(hook.Await("Land it?").ID, id, other, 1)
	if status, _ := hook.Post(url, `{"requestId": "`+other+`", "action": "approve", "respondedAt": 1}`, http.Header{}); status != 401 {
		t.Errorf("one question's token got %d for another", status)
	}
}

func TestWebhooksShareAPortAndAnyFreePortIsPostedAnew(t *testing.T) {
	t.Parallel()
	first, second := asktest.NewWebhook(t, asktest.WebhookSecret), asktest.NewWebhook(t, "")
	r := newRig(t, first, second)
	r.settings.Channels[0].CallbackPort, r.settings.Channels[1].CallbackPort, r.settings.Channels[0].EscalateAfter = 0, 0, 1
	id := r.start().ask()
	second.Await("Land it?")
	r.restart()
	r.until(id, func(ask.Question) bool { return posts(second, "Land it?") == 2 })
	second.Press(second.Messages()[1], "Approve", asktest.Owner)
	r.answered(id, policy.Approve, "")
}

func TestTelegramText(t *testing.T) {
	t.Parallel()
	bot, _ := pair(t)
	r := newRig(t, bot).start()
	var noReply asktest.Message
	gate := r.ask()
	r.phase(gate, ask.Waiting)
	bot.Reply(noReply, "hello", asktest.Owner)
	bot.Await("press one of its buttons")
	bot.Reply(bot.Await("Land it?"), "ok", asktest.Owner)
	bot.Await("Nothing changed")
	bot.Reply(bot.Await("Land it?"), "Approve", asktest.Owner)
	r.answered(gate, policy.Approve, "")

	id := r.ask(summary("Which colour?"), wantsInput)
	r.phase(id, ask.Waiting)
	bot.Reply(noReply, "/status", asktest.Stranger)
	bot.Reply(noReply, "/status@made_up_bot", asktest.Owner)
	bot.Reply(noReply, "teal", asktest.Owner)
	r.answered(id, policy.Input, "teal")
	if n := posts(bot, "2 of 5 passed"); n != 1 {
		t.Errorf("the status was sent %d times", n)
	}

	id = r.ask(summary("Which word?"), wantsInput)
	bot.Press(bot.Await("Which word?"), "Input", asktest.Owner)
	bot.Reply(bot.Await("Your answer for"), "abort", asktest.Owner)
	r.answered(id, policy.Input, "abort")
}

func TestTelegramRefusesAnotherChatAndFollowsAnUpgrade(t *testing.T) {
	t.Parallel()
	bot := asktest.NewTelegram(t, -77)
	r := newRig(t, bot).start()
	bot.Upgrade()
	id := r.ask()
	m := bot.Await("Land it?")
	r.restart()
	bot.Push("callback_query", map[string]any{
		"id": "1", "data": id + ":approve", "from": map[string]any{"id": asktest.TelegramOwner},
		"message": map[string]any{"message_id": 1, "date": 1, "chat": map[string]any{"id": -5}},
	})
	bot.Press(m, "Skip", asktest.Owner)
	r.answered(id, policy.Skip, "")
}

func TestSlackStatusAndRefresh(t *testing.T) {
	t.Parallel()
	app := asktest.NewSlack(t)
	r := newRig(t, app).start()
	id := r.ask()
	r.phase(id, ask.Waiting)
	app.Command(asktest.Stranger)
	app.Command(asktest.Owner)
	app.Await("2 of 5 passed")
	app.Reply(asktest.Message{}, "lunch?", asktest.Owner)
	app.Refresh()
	app.Press(app.Await("Land it?"), "Approve", asktest.Owner)
	r.answered(id, policy.Approve, "")
	if m := app.Await("closed: approve, by U0OWNER via slack"); len(m.Buttons) > 0 || posts(app, "2 of 5 passed") != 1 {
		t.Errorf("the messages are %+v", app.Messages())
	}
}

func TestAWrongTokenIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, asktest.NewSlack(t), asktest.NewTelegram(t, -77))
	r.settings.Channels[0].AppToken, r.settings.Channels[1].BotToken = "xapp-wrong", "1:wrong"
	r.start().logged("invalid_auth: check botToken and appToken")
	r.logged("check the bot's token")
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	t.Parallel()
	for want, channel := range map[string]config.Channel{
		"required in a group":   {Type: config.Telegram, BotToken: "1:a", ChatID: "-5"},
		"required in a channel": {Type: config.Slack, Channel: "Deploys"},
		"users' numbers":        {Type: config.Telegram, BotToken: "1:a", ChatID: "5", AllowedUserIDs: []string{"@me"}},
		"chatId":                {Type: config.Telegram, BotToken: "1:a", ChatID: "@news"},
		"botToken":              {Type: config.Telegram, BotToken: "1:a\n", ChatID: "5"},
		"url must":              {Type: config.Webhook, URL: "localhost/hook"},
		"base64":                {Type: config.Webhook, URL: "http://127.0.0.1:1", Secret: "whsec_!"},
	} {
		r := newRig(t)
		channel.APIURL = "http://127.0.0.1:1"
		r.settings.Channels = []config.Channel{channel}
		if err := r.tryStart(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALineMeantForOneQuestionDoesNotAnswerTheNext(t *testing.T) {
	t.Parallel()
	r := newRig(t, asktest.NewTerminal(t)).start()
	first := r.ask()
	r.screen.Await("Land it?")
	second := r.ask(summary("Another?"))
	r.phase(second, ask.Waiting)
	check(t, r.store.Cancel(first))
	r.screen.Await("Press Enter")
	r.screen.Type("approve")
	r.screen.Await("Another?")
	r.screen.Type("aprove")
	r.screen.Await("invalid answer")
	_, err := io.WriteString(r.deps.Console, "US-2 passed\n")
	check(t, err)
	r.screen.Await("\nUS-2 passed\nUS-1 [approve|reject|skip|abort]: ")
	r.screen.Type("n too slow")
	r.answered(second, policy.Reject, "too slow")
}
