// Package telegram asks questions in Telegram chats, through a bot that it polls.
package telegram

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"naxos/internal/ask"
	"naxos/internal/ask/wire"
	"naxos/internal/config"
	"naxos/internal/store"
)

// Bot takes the answers of every chat that names its token.
type Bot struct {
	api      api
	store    *store.Store
	stateDir string
	status   func() string
	chats    []*Chat
	posts    wire.Posts
}

// New makes the bot that the settings name.
func New(s config.Channel, st *store.Store, stateDir string, status func() string) *Bot {
	return &Bot{api: newAPI(string(s.BotToken), s.APIURL), store: st, stateDir: stateDir, status: status}
}

// Claim makes this the bot's only poller: two would split its updates between them.
func (b *Bot) Claim() (release func(), err error) {
	unlock, err := wire.Claim(b.stateDir, "bot", b.api.Token)
	return func() {
		b.api.http.CloseIdleConnections()
		unlock()
	}, err
}

// Listen polls for presses and replies.
func (b *Bot) Listen(ctx context.Context, hearing func()) error {
	return b.api.poll(ctx, hearing, b.handle)
}

type api struct {
	*gotgbot.Bot
	http *http.Client
	// offset confirms the updates below it. It is not kept between runs: Telegram remembers what was confirmed,
	// a repeat changes nothing, and after an idle week a kept offset could lie above new updates and drop them.
	offset int64
}

func newAPI(token, url string) api {
	client := wire.Client(func(_ *http.Response, body []byte) bool { return wire.HasOK(body) })
	return api{http: client, Bot: &gotgbot.Bot{Token: token, BotClient: &gotgbot.BaseBotClient{
		Client: *client, DefaultRequestOpts: &gotgbot.RequestOpts{APIURL: url, Timeout: 20 * time.Second},
	}}}
}

// poll hands over each update, and confirms it only after handle has returned nil.
func (a *api) poll(ctx context.Context, caughtUp func(), handle func(context.Context, gotgbot.Update) error) error {
	const batch, longPoll, leastPoll = 100, 30 * time.Second, 200 * time.Millisecond
	for wait := time.Duration(0); ; {
		began := time.Now()
		updates, err := a.GetUpdatesWithContext(ctx, &gotgbot.GetUpdatesOpts{
			Offset: a.offset, Limit: batch, Timeout: int64(wait.Seconds()),
			AllowedUpdates: []string{"message", "callback_query"},
			RequestOpts:    &gotgbot.RequestOpts{Timeout: wait + 15*time.Second},
		})
		if err != nil {
			return explain(err)
		}
		for _, update := range updates {
			if err := handle(ctx, update); err != nil {
				return err
			}
			a.offset = update.UpdateId + 1
		}
		if len(updates) == 0 && wait > 0 { // a proxy that does not hold the poll must not make this a busy loop
			select {
			case <-time.After(leastPoll - time.Since(began)):
			case <-ctx.Done():
			}
		}
		if len(updates) < batch {
			wait = longPoll
			caughtUp()
		}
	}
}

// explain adds what to do about the errors that a user can mend, and how long Telegram asks to be left alone.
func explain(err error) error {
	refused, ok := errors.AsType[*gotgbot.TelegramError](err)
	if !ok {
		return wire.Cause(err)
	}
	err = fmt.Errorf("%w (%d)", refused, refused.Code)
	switch {
	case refused.ResponseParams != nil && refused.ResponseParams.RetryAfter > 0:
		return &ask.BusyError{Cause: err, Wait: time.Duration(refused.ResponseParams.RetryAfter) * time.Second}
	case refused.Code == http.StatusUnauthorized || refused.Code == http.StatusNotFound:
		return fmt.Errorf("%w: check the bot's token", err)
	case refused.Code == http.StatusConflict:
		return fmt.Errorf("%w: another program takes this bot's updates; stop it, or give naxos a bot of its own", err)
	case refused.Code == http.StatusForbidden || strings.Contains(refused.Description, "chat not found"):
		return fmt.Errorf("%w: check chatId, and that the bot was started in that chat", err)
	}
	return err
}

func checkToken(token string) error {
	if !strings.Contains(token, ":") || strings.ContainsAny(token, "/?#% \t\r\n") {
		return errors.New("botToken does not look like a token from @BotFather, such as 123456:ABC-def")
	}
	return nil
}
