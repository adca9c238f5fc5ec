package telegram_test

import (
	"strings"
	"testing"

	"naxos/internal/ask/asktest"
	"naxos/internal/ask/telegram"
)

// reader acts on the instructions as soon as they are printed.
type reader func(text string)

func (r reader) Write(p []byte) (int, error) {
	r(string(p))
	return len(p), nil
}

func TestPairTakesOnlyWhoHasTheCode(t *testing.T) {
	t.Parallel()
	bot := asktest.NewTelegram(t, -77)
	chat, user, err := telegram.Pair(t.Context(), asktest.TelegramToken, bot.URL(), reader(func(text string) {
		bot.Reply(asktest.Message{}, "/start", asktest.Stranger)
		bot.Reply(asktest.Message{}, "/start aaaaaaaaaa", asktest.Stranger)
		bot.Reply(asktest.Message{}, text[strings.Index(text, "/start@"):], asktest.Owner)
	}))
	if err != nil || chat != -77 || user != asktest.TelegramOwner {
		t.Fatalf("paired chat %d and user %d (%v)", chat, user, err)
	}
	bot.Await("Paired")
}

func TestPairNamesAWrongTokenWithoutShowingIt(t *testing.T) {
	t.Parallel()
	_, _, err := telegram.Pair(t.Context(), "1:wrong", asktest.NewTelegram(t, 1).URL(), reader(func(text string) { t.Error(text) }))
	if err == nil || !strings.Contains(err.Error(), "check the bot's token") || strings.Contains(err.Error(), "1:wrong") {
		t.Errorf("got %v", err)
	}
}
