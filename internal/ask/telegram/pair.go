package telegram

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"naxos/internal/ask/wire"
	"naxos/internal/plain"
)

// Pair waits, until ctx ends, for someone to send the bot a one-time code that it prints to out, and gives that
// chat and user. Anyone can find a bot and write to it; only the person at this terminal has the code.
func Pair(ctx context.Context, token, apiURL string, out io.Writer) (chatID, userID int64, err error) {
	if err := cmp.Or(checkToken(token), wire.CheckURL("apiUrl", cmp.Or(apiURL, gotgbot.DefaultAPIURL))); err != nil {
		return 0, 0, err
	}
	bot := newAPI(token, apiURL)
	defer bot.http.CloseIdleConnections()
	me, err := bot.GetMeWithContext(ctx, nil)
	if err == nil {
		code := strings.ToLower(rand.Text()[:10])
		_, _ = fmt.Fprintf(out, "Open https://t.me/%s?start=%s and press Start.\nFor a group, add the bot to it and send there: /start@%[1]s %[2]s\n",
			plain.Line(me.Username, 64), code)
		err = bot.poll(ctx, func() {}, func(_ context.Context, update gotgbot.Update) error {
			m := update.Message
			if m == nil || m.From == nil || m.SenderChat != nil || !strings.Contains(strings.ToLower(m.Text), code) {
				return nil
			}
			chatID, userID, bot.offset = m.Chat.Id, m.From.Id, update.UpdateId+1
			return errPaired
		})
	}
	if ctx.Err() != nil {
		return 0, 0, fmt.Errorf("the bot never got the code: %w", ctx.Err())
	}
	if errors.Is(err, errPaired) {
		// Confirm the code's message, which the first run would otherwise get.
		_, _ = bot.GetUpdatesWithContext(ctx, &gotgbot.GetUpdatesOpts{Offset: bot.offset, Limit: 1})
		if _, err = bot.SendMessageWithContext(ctx, chatID, "Paired. naxos will ask its questions here.", nil); err == nil {
			return chatID, userID, nil
		}
	}
	return 0, 0, fmt.Errorf("pair with Telegram: %s", plain.Line(strings.ReplaceAll(explain(err).Error(), token, "[redacted]"), 500))
}

var errPaired = errors.New("paired")
