// Package slack asks questions in Slack, through an app that it connects in Socket Mode.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"

	"naxos/internal/ask"
	"naxos/internal/ask/wire"
	"naxos/internal/config"
	"naxos/internal/plain"
	"naxos/internal/store"
)

// App takes the answers of every channel that names its app token.
type App struct {
	api      *slack.Client
	http     *http.Client
	token    string
	store    *store.Store
	stateDir string
	status   func() string
	rooms    []*Room
	posts    wire.Posts
}

// New makes the app that the settings name.
func New(s config.Channel, st *store.Store, stateDir string, status func() string) *App {
	client := wire.Client(func(r *http.Response, body []byte) bool {
		isUpload := strings.HasPrefix(r.Request.Header.Get("Content-Type"), "multipart/") // answered in plain text
		return r.StatusCode == http.StatusOK && (isUpload || wire.HasOK(body))
	})
	api := slack.New(string(s.BotToken), slack.OptionAppLevelToken(string(s.AppToken)), slack.OptionHTTPClient(client),
		slack.OptionAPIURL(strings.TrimSuffix(cmp.Or(s.APIURL, slack.APIURL), "/")+"/"))
	return &App{api: api, http: client, token: string(s.AppToken), store: st, stateDir: stateDir, status: status}
}

// Claim makes this the app's only connection: Slack gives each click to any one of them, without a word.
func (a *App) Claim() (release func(), err error) {
	unlock, err := wire.Claim(a.stateDir, "Slack app", a.token)
	return func() {
		a.http.CloseIdleConnections()
		unlock()
	}, err
}

// Listen holds the connection. It returns when one cannot be made or kept, so that the cascade says so and backs off.
func (a *App) Listen(ctx context.Context, hearing func()) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	socket := socketmode.New(a.api)
	running.Go(func() { cancel(socket.RunContext(ctx)) })
	var connected time.Time
	for {
		var event socketmode.Event
		select {
		case event = <-socket.Events:
		case <-ctx.Done():
			return explain(context.Cause(ctx))
		}
		switch data := event.Data.(type) {
		case *slack.ConnectionErrorEvent:
			return explain(data.ErrorObj)
		case *socketmode.ConnectedEvent:
			if time.Since(connected) < time.Second {
				return errors.New("the connection keeps closing: check that Socket Mode is on")
			}
			connected = time.Now()
		}
		if event.Type == socketmode.EventTypeHello {
			hearing()
		}
		if event.Request == nil || event.Request.EnvelopeID == "" {
			continue
		}
		// The answer is committed before it is acknowledged, and whatever is slow comes after.
		r := a.handle(event)
		if r.err != nil {
			return r.err
		}
		if err := socket.AckCtx(ctx, event.Request.EnvelopeID, nil); err != nil {
			return err
		}
		if r.text != "" {
			running.Go(func() { a.say(ctx, r) })
		}
	}
}

// reply is what to tell one user, or the store's failure to take their answer.
type reply struct {
	channel, user, thread, text string
	err                         error
}

func (a *App) say(ctx context.Context, r reply) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	options := []slack.MsgOption{message(plain.Line(r.text, 200), sections(r.text))}
	if r.thread != "" {
		options = append(options, slack.MsgOptionTS(r.thread))
	}
	_, _ = a.api.PostEphemeralContext(ctx, r.channel, r.user, options...) // a courtesy
}

func (a *App) handle(event socketmode.Event) reply {
	switch data := event.Data.(type) {
	case slack.InteractionCallback:
		if actions := data.ActionCallback.BlockActions; len(actions) > 0 {
			return a.pressed(reply{channel: cmp.Or(data.Channel.ID, data.Container.ChannelID), user: data.User.ID}, data.User.Name, actions[0].Value)
		}
	case slack.SlashCommand:
		if r := (reply{channel: data.ChannelID, user: data.UserID}); a.admits(r) {
			r.text = a.status()
			return r
		}
	case slackevents.EventsAPIEvent:
		// A subtype marks an edit, a join or a file, and a bot id the app's own messages.
		if m, ok := data.InnerEvent.Data.(*slackevents.MessageEvent); ok && m.BotID == "" && (m.SubType == "" || m.SubType == "thread_broadcast") {
			return a.written(reply{channel: m.Channel, user: m.User, thread: m.ThreadTimeStamp}, html.UnescapeString(m.Text))
		}
	}
	return reply{}
}

func (a *App) admits(r reply) bool {
	var admitted bool
	a.posts.Find(func() bool {
		admitted = slices.ContainsFunc(a.rooms, func(room *Room) bool { return room.admits(r.channel, r.user) })
		return admitted
	})
	return admitted
}

func (a *App) pressed(r reply, name, data string) reply {
	if !a.admits(r) {
		r.text = "You are not allowed to answer this."
		return r
	}
	answer, err := ask.Pressed(data, a.store.Question)
	if errors.Is(err, ask.ErrNeedsText) {
		r.text = "Write your answer in the question's thread."
		return r
	}
	if err == nil {
		answer.RespondedBy, answer.Via = r.user, "slack"
		if name != "" {
			answer.RespondedBy = fmt.Sprintf("%s (%s)", plain.Line(name, 64), r.user)
		}
		err = a.store.Answer(answer)
	}
	return r.after(err)
}

func (a *App) written(r reply, text string) reply {
	if !a.admits(r) {
		return reply{}
	}
	if strings.EqualFold(strings.TrimSpace(text), "/status") {
		r.text = a.status()
		return r
	}
	var id string
	var err error
	a.posts.Find(func() (found bool) {
		id, found, err = topicOf(r.channel, r.thread).Get(a.store)
		return found || r.thread == ""
	})
	if id != "" {
		err = a.store.Answer(ask.Answer{RequestID: id, Value: text, Typed: true, RespondedBy: r.user, Via: "slack"})
	}
	return r.after(err)
}

func (r reply) after(err error) reply {
	if err == nil {
		return reply{}
	}
	text, final := ask.Refusal(err)
	if r.text = text; !final {
		r.err = err
	}
	return r
}
